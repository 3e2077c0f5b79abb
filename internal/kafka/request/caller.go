package request

import "github.com/twmb/franz-go/pkg/kmsg"

// ClusterResource is the name under which ACLs refer to the cluster.
const ClusterResource = "kafka-cluster"

// Caller is whoever a request is decided for.
type Caller interface {
	// Name identifies the caller in records and logs.
	Name() string
	// May reports whether ACLs allow an operation on a resource.
	May(op kmsg.ACLOperation, kind kmsg.ACLResourceType, name string) bool
	// Charge takes created or deleted partitions from the caller's mutation
	// quota, or refuses them.
	Charge(partitions int) error
}

// Trusted is a caller with every right and no quota: the controller itself,
// under the name of the job that it is doing.
type Trusted string

// Name implements Caller.
func (t Trusted) Name() string { return string(t) }

// May implements Caller.
func (Trusted) May(kmsg.ACLOperation, kmsg.ACLResourceType, string) bool { return true }

// Charge implements Caller.
func (Trusted) Charge(int) error { return nil }

// Repeated returns the keys that more than one item has.
func Repeated[T any, K comparable](items []T, key func(*T) K) map[K]bool {
	if len(items) < 2 {
		return nil
	}
	repeated := make(map[K]bool, len(items))
	for i := range items {
		k := key(&items[i])
		_, seen := repeated[k]
		repeated[k] = seen
	}
	return repeated
}
