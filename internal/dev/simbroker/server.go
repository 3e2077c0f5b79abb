package simbroker

import (
	"bufio"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/wire"
)

const (
	listenerName    = "PLAINTEXT"
	maxRequestBytes = 100 << 20 // Kafka's socket.request.max.bytes
)

// server is the broker's listener for clients. Its address is fixed by the
// first call to listen.
type server struct {
	*Broker
	address  string
	endpoint kmsg.BrokerRegistrationRequestListener
}

func (s *server) listen() (net.Listener, error) {
	if s.config.Listen == "" {
		return s.listenUnserved()
	}
	if s.address != "" {
		return net.Listen("tcp", s.address)
	}
	listener, err := net.Listen("tcp", s.config.Listen)
	if err != nil {
		return nil, err
	}
	bound := listener.Addr().(*net.TCPAddr)
	s.endpoint = kmsg.BrokerRegistrationRequestListener{
		Name: listenerName, Host: cmp.Or(s.config.Advertise, bound.IP.String()), Port: cmp.Or(s.config.AdvertisePort, uint16(bound.Port)),
	}
	s.address = bound.String()
	return listener, nil
}

// listenUnserved holds a port, because controllers demand one and connect to it. Nobody
// looks for its name, and no client dials a SASL_SSL listener unless it is told to.
func (s *server) listenUnserved() (net.Listener, error) {
	const host, saslSSL = "127.0.0.1", 3
	listener, err := net.Listen("tcp", host+":0")
	if err != nil {
		return nil, err
	}
	port := uint16(listener.Addr().(*net.TCPAddr).Port)
	s.endpoint = kmsg.BrokerRegistrationRequestListener{Name: "UNSERVED", Host: host, Port: port, SecurityProtocol: saslSSL}
	return listener, nil
}

// run accepts clients only once the broker has caught up, as a stock one does.
func (s *server) run(ctx context.Context, listener net.Listener) {
	var sessions sync.WaitGroup
	defer sessions.Wait()
	defer func() { _ = listener.Close() }()
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	if s.Await(ctx, func(status Status) bool { return status.Phase != Starting }) != nil {
		return
	}
	for ctx.Err() == nil {
		conn, err := listener.Accept()
		if err != nil {
			sleep(ctx, retryBackoff)
			continue
		}
		sessions.Go(func() {
			c := &session{Broker: s.Broker, conn: conn, channel: s.controllers.channel(forwardTimeout)}
			if err := c.run(ctx); !errors.Is(err, io.EOF) && ctx.Err() == nil {
				s.config.Logger.Debug("closed a connection", "client", conn.RemoteAddr(), "error", err)
			}
		})
	}
}

// session is one client's connection.
type session struct {
	*Broker
	conn    net.Conn
	channel *channel
	warned  bool // that there are no messages here
}

func (s *session) run(ctx context.Context) error {
	defer s.channel.close()
	defer func() { _ = s.conn.Close() }()
	defer context.AfterFunc(ctx, func() { _ = s.conn.Close() })()
	for reader := bufio.NewReader(s.conn); ; {
		frame, err := wire.ReadFrame(reader, nil, maxRequestBytes)
		if err != nil {
			return err
		}
		reply, err := s.reply(ctx, frame)
		if err != nil {
			return err
		}
		if _, err := s.conn.Write(reply); err != nil {
			return err
		}
	}
}

func (s *session) reply(ctx context.Context, frame []byte) ([]byte, error) {
	header, req, err := wire.ParseRequest(frame)
	switch {
	case s.config.Listen == "":
		return nil, errors.New("this broker serves nobody")
	case errors.Is(err, wire.ErrUnsupportedVersion) && header.Key == kmsg.ApiVersions:
		resp := s.apiVersions()
		resp.ErrorCode = kerr.UnsupportedVersion.Code
		return wire.AppendResponse(nil, header, resp)
	case err != nil:
		return nil, err
	case isForwarded(header.Key):
		return s.forward(ctx, frame)
	}
	resp := s.answer(req)
	if resp == nil {
		return nil, fmt.Errorf("%s has no answer here", header)
	}
	return wire.AppendResponse(nil, header, resp)
}

// forward passes the client's bytes to the controller, and the answer back.
func (s *session) forward(ctx context.Context, frame []byte) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*forwardTimeout)
	defer cancel()
	client := s.conn.RemoteAddr().(*net.TCPAddr).AddrPort().Addr()
	resp, err := wire.Seal(frame, wire.Anonymous(client)).RequestWith(ctx, s.channel)
	if err == nil {
		err = kerr.ErrorForCode(resp.ErrorCode)
	}
	if err != nil {
		return nil, fmt.Errorf("forward a request: %w", err)
	}
	return append(binary.BigEndian.AppendUint32(nil, uint32(len(resp.ResponseData))), resp.ResponseData...), nil
}
