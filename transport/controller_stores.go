package transport

import (
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/adminapi"
	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/security/auth"
	"github.com/controllerd/controllerd/raftnode"
)

// storeCheckTimeout is well within the time that a broker or a tool gives a request.
const storeCheckTimeout = 10 * time.Second

// storeEdits are the values that a request gives to the keys of TLS stores, by node. Nil deletes.
type storeEdits map[metadata.Resource]map[string]*string

func (e storeEdits) add(r metadata.Resource, key string, value *string) {
	if r.Type != kmsg.ConfigResourceTypeBroker || !namesStore(key) {
		return
	}
	if e[r] == nil {
		e[r] = map[string]*string{}
	}
	e[r][key] = value
}

func namesStore(key string) bool {
	_, ok := auth.StoreListener(key)
	return ok
}

// checkStores returns the controllers that could not obey their edits (KIP-226), each
// with the reason. Only a node itself can read its key stores, and the writer must not
// wait for that, so they are asked before it is.
func (c *call) checkStores(edits storeEdits) (refused map[metadata.Resource]error, err error) {
	if len(edits) == 0 || !c.May(kmsg.ACLOperationAlterConfigs, kmsg.ACLResourceTypeCluster, request.ClusterResource) {
		return nil, nil // the writer denies such a caller
	}
	if _, err := c.leader(); err != nil {
		return nil, err
	}
	refused = map[metadata.Resource]error{}
	for _, m := range c.raft().Members() {
		resource := metadata.NodeResource(m.ID)
		if edits[resource] == nil {
			continue
		}
		if err := c.askMember(m, storeChange(c.state().Config(resource), edits[resource])); err != nil {
			refused[resource] = err
		}
	}
	return refused, nil
}

func storeChange(current metadata.Config, edits map[string]*string) adminapi.StoreChange {
	change := adminapi.StoreChange{Kept: map[string]string{}, Set: map[string]string{}}
	for _, entry := range current {
		if namesStore(entry.Key) {
			change.Kept[entry.Key] = entry.Value
		}
	}
	for key, value := range edits {
		switch old, had := change.Kept[key]; {
		case value == nil:
			delete(change.Kept, key)
		case !had || old != *value:
			delete(change.Kept, key)
			change.Set[key] = *value
		}
	}
	return change
}

func (c *call) askMember(m raftnode.Member, change adminapi.StoreChange) error {
	ctx, cancel := context.WithTimeout(c.ctx, storeCheckTimeout)
	defer cancel()
	switch err := c.server.config.CheckStores(ctx, m, change); {
	case err == nil, errors.Is(err, kerr.InvalidConfig):
		return err
	case len(change.Kept)+len(change.Set) == 0:
		return nil // so that a node which its stores have locked out can go back to those of its file
	default:
		return request.Refuse(kerr.InvalidConfig, "Controller %d could not be asked whether it can use these stores: %v.", m.ID, err)
	}
}
