package node

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/controllerd/controllerd/internal/adminapi"
	"github.com/controllerd/controllerd/internal/kafka/client"
	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/security/auth"
	"github.com/controllerd/controllerd/raftnode"
)

// followStores has the listeners take their TLS stores from the node's dynamic configs (KIP-226).
func (n *Node) followStores(listeners []guardedListener) {
	own := func() map[string]string { return n.FSM.Image().Config(metadata.NodeResource(n.config.Node.ID)).Map() }
	for _, l := range listeners {
		l.server.Follow(own)
		if l.client != nil {
			l.client.Follow(own)
		}
	}
}

// storeChecker returns the function by which a leader has any member check its stores.
func (n *Node) storeChecker(g guards, peers client.Dialer) func(context.Context, raftnode.Member, adminapi.StoreChange) error {
	return func(ctx context.Context, m raftnode.Member, change adminapi.StoreChange) error {
		if m.ID == n.config.Node.ID {
			return g.checkStores(change)
		}
		conn, err := peers.Connect(ctx, m.Address)
		if err != nil {
			return err
		}
		defer conn.Close()
		_, err = adminapi.CheckStores.Call(ctx, conn, change)
		return err
	}
}

func (g guards) storeCommand() adminapi.Handler {
	return adminapi.CheckStores.Handle(func(_ context.Context, _ request.Caller, change adminapi.StoreChange) (adminapi.None, error) {
		return adminapi.None{}, g.checkStores(change)
	})
}

func (g guards) checkStores(change adminapi.StoreChange) error {
	for _, key := range slices.Sorted(maps.Keys(change.Set)) {
		name, _ := auth.StoreListener(key)
		if !slices.ContainsFunc(g.listeners, func(l guardedListener) bool { return l.hasStores(name) }) {
			return request.Refuse(kerr.InvalidConfig, "%.200s names no TLS listener of this controller, in lower case.", key)
		}
	}
	configs := map[string]string{}
	maps.Copy(configs, change.Kept)
	maps.Copy(configs, change.Set)
	for _, l := range g.listeners {
		if err := l.checkStores(configs); err != nil {
			return request.Refuse(kerr.InvalidConfig, "Listener %s: %v.", l.Name, err)
		}
	}
	return nil
}

func (l guardedListener) hasStores(name string) bool {
	return name == strings.ToLower(l.Name) && l.server.UsesTLS()
}

func (l guardedListener) checkStores(configs map[string]string) error {
	if err := l.server.CheckStores(configs); err != nil || l.client == nil {
		return err
	}
	return l.client.CheckStores(configs, l.Advertised.Host)
}
