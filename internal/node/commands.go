package node

import (
	"context"

	"github.com/controllerd/controllerd/internal/adminapi"
	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/membership"
	"github.com/controllerd/controllerd/internal/recovery/backup"
)

// commands returns the operator commands that the node serves.
func (n *Node) commands() (handlers []adminapi.Handler) {
	handlers = append(handlers, adminapi.Locate.Handle(n.locate))
	handlers = append(handlers, n.Views.Commands()...)
	handlers = append(handlers, n.sweeper.Commands()...)
	handlers = append(handlers, membership.Commands(n.Controller.Raft)...)
	handlers = append(handlers, backup.Handlers(n.Controller, n.options.Release)...)
	return handlers
}

func (n *Node) locate(context.Context, request.Caller, struct{}) (addresses []string, _ error) {
	for _, member := range n.Controller.Raft.Members() {
		addresses = append(addresses, member.Address)
	}
	return addresses, nil
}
