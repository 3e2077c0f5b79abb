package node

import (
	"slices"

	"github.com/controllerd/controllerd/fsm"
	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/rules/features"
	"github.com/controllerd/controllerd/internal/rules/registration"
	"github.com/controllerd/controllerd/raftnode"
)

// securityProtocols are in the order of Kafka's ids for them.
var securityProtocols = []string{"PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"}

// profile returns what the node tells its peers. Raft stores each new one, so
// nothing in it changes with a mere restart: the incarnation is the directory's id.
func (n *Node) profile() (raftnode.Profile, error) {
	self := &kraft.RegisterController{ControllerID: n.config.Node.ID, IncarnationID: n.dir.DirectoryID(), Features: features.Supported()}
	for i, l := range n.config.Listeners {
		endpoint := kraft.Endpoint{
			Name: l.Name, Host: l.Advertised.Host, Port: l.Advertised.Port, SecurityProtocol: int16(slices.Index(securityProtocols, l.Protocol)),
		}
		if endpoint.Port == 0 {
			endpoint.Port = bound(n.ports.controller[i]).Port()
		}
		self.Endpoints = append(self.Endpoints, endpoint)
	}
	text, err := registration.Encode(self)
	return raftnode.Profile{
		Release: n.options.Release, Format: fsm.Format, HTTPAddress: n.HTTPAddress(), Directory: n.dir.DirectoryID(), Registration: text,
	}, err
}
