// Package registration holds the rules of controller registrations, from which
// tools learn the quorum's addresses and UpdateFeatures what its members support
// (KIP-919), and of the voters, among which brokers look the leader up (KIP-853).
//
// It knows nothing of Raft, sockets or the clock.
package registration

import (
	"encoding/base64"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/metadata"
)

// Encode returns a registration as the text that a node gives its peers.
func Encode(r *kraft.RegisterController) (string, error) {
	data, err := kraft.Marshal(r)
	return base64.RawStdEncoding.EncodeToString(data), err
}

// Decode is the reverse of Encode. Text that is no registration gives nil.
func Decode(text string) *kraft.RegisterController {
	data, err := base64.RawStdEncoding.DecodeString(text)
	if err != nil {
		return nil
	}
	record, err := kraft.Unmarshal(data)
	if r, ok := record.(*kraft.RegisterController); ok && err == nil {
		return r
	}
	return nil
}

// Register writes a registration, if it is news.
func Register(d *metadata.Draft, r *kraft.RegisterController) {
	if !reflect.DeepEqual(r, d.Controller(r.ControllerID)) {
		d.Publish(r)
	}
}

// Unregister removes a registration. That of a node which is still a member comes back.
func Unregister(d *metadata.Draft, id int32) error {
	switch {
	case id == d.Leader:
		return request.Refuse(kerr.InvalidRequest, "Controller %d is the active one, and cannot be unregistered.", id)
	case d.Level() < kraft.LevelUnregisterController:
		return request.Refuse(kerr.UnsupportedVersion,
			"Unregistering a controller needs metadata.version %s.", kraft.LevelUnregisterController)
	case d.Controller(id) == nil:
		return request.Refuse(kerr.ControllerIDNotRegistered, "Controller %d is not registered.", id)
	}
	d.Publish(&kraft.UnregisterController{ControllerID: id})
	return nil
}

// Describe lists the registered members that have a listener of the given name.
// A node that has left the quorum is not listed, so that no tool waits for it.
func Describe(s *metadata.State, members []int32, listener string) (nodes []kmsg.DescribeClusterResponseBroker) {
	for _, r := range s.Controllers() {
		if e, ok := Endpoint(r, listener); ok && slices.Contains(members, r.ControllerID) {
			nodes = append(nodes, kmsg.DescribeClusterResponseBroker{NodeID: r.ControllerID, Host: e.Host, Port: int32(e.Port)})
		}
	}
	return nodes
}

// Endpoint returns a controller's listener of the given name.
func Endpoint(r *kraft.RegisterController, listener string) (kraft.Endpoint, bool) {
	i := slices.IndexFunc(r.Endpoints, func(e kraft.Endpoint) bool { return e.Name == listener })
	if i < 0 {
		return kraft.Endpoint{}, false
	}
	return r.Endpoints[i], true
}

// Address returns an endpoint as host:port.
func Address(e kraft.Endpoint) string {
	if strings.Contains(e.Host, ":") {
		return fmt.Sprintf("[%s]:%d", e.Host, e.Port)
	}
	return fmt.Sprintf("%s:%d", e.Host, e.Port)
}
