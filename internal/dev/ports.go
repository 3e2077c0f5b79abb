package dev

import (
	"errors"
	"fmt"
	"math"
	"net"
)

// DefaultPort puts the controllers where commands look for them by default.
const DefaultPort = 19090

// portSpan is how many ports a cluster sets aside.
const portSpan = 30

// Ports is the first port of a cluster, from which the others follow. It takes
// `dev stop` and the like itself.
type Ports int

func (p Ports) at(offset int) string    { return fmt.Sprintf("127.0.0.1:%d", int(p)+offset) }
func (p Ports) control() string         { return p.at(0) }
func (p Ports) controller(i int) string { return p.at(1 + i) }
func (p Ports) broker(i int) string     { return p.at(11 + i) }
func (p Ports) http(i int) string       { return p.at(21 + i) }

// ownBroker is left for a broker that the user starts.
func (p Ports) ownBroker() string { return p.broker(MaxBrokers) }

// Controllers returns the addresses of the controller listeners.
func (p Ports) Controllers() (addresses []string) {
	for i := range controllerCount {
		addresses = append(addresses, p.controller(i))
	}
	return addresses
}

// claimPorts returns the listener of the first port, which keeps other clusters off the rest.
func claimPorts(first, brokers int) (Ports, net.Listener, error) {
	if first < 0 || first > math.MaxUint16-portSpan {
		return 0, nil, fmt.Errorf("--port must be from 0 to %d", math.MaxUint16-portSpan)
	}
	if first != 0 {
		listener, err := Ports(first).claim(brokers)
		if err != nil {
			err = fmt.Errorf("%w\nIs another dev running? --port 0 picks free ports", err)
		}
		return Ports(first), listener, err
	}
	// Below the ports of outgoing connections, so that a stopped member keeps its own.
	for p := Ports(10010); p < 12000-portSpan; p += portSpan {
		if listener, err := p.claim(brokers); err == nil {
			return p, listener, nil
		}
	}
	return 0, nil, errors.New("no ports are free from 10010 to 12000: name others with --port")
}

func (p Ports) claim(brokers int) (net.Listener, error) {
	control, err := net.Listen("tcp", p.control())
	if err != nil {
		return nil, err
	}
	addresses := p.Controllers()
	for i := range controllerCount {
		addresses = append(addresses, p.http(i))
	}
	for i := range brokers {
		addresses = append(addresses, p.broker(i))
	}
	for _, address := range addresses {
		listener, err := net.Listen("tcp", address)
		if err != nil {
			return nil, errors.Join(err, control.Close())
		}
		_ = listener.Close()
	}
	return control, nil
}
