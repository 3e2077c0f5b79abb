package experiment

import (
	"context"
	"crypto/pbkdf2"
	"crypto/sha512"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/client"
	"github.com/controllerd/controllerd/tests/chaos/history"
)

// admitUsers stores the credentials of the operator and the guest, and the operator's rights.
func (r *run) admitUsers(ctx context.Context) error {
	r.history.Access = new(history.Access)
	return errors.Join(r.storeCredential(ctx, operator), r.storeCredential(ctx, guest),
		r.grantAll(ctx, kmsg.ACLResourceTypeCluster, "kafka-cluster"), r.grantAll(ctx, kmsg.ACLResourceTypeTopic, "*"))
}

func (r *run) storeCredential(ctx context.Context, u user) error {
	const scramSHA512, iterations = 2, 4096
	salt := []byte(u)
	salted, err := pbkdf2.Key(sha512.New, u.password(), salt, iterations, sha512.Size)
	if err != nil {
		return err
	}
	req := kmsg.AlterUserSCRAMCredentialsRequest{Upsertions: []kmsg.AlterUserSCRAMCredentialsRequestUpsertion{
		{Name: string(u), Mechanism: scramSHA512, Iterations: iterations, Salt: salt, SaltedPassword: salted},
	}}
	resp, err := req.RequestWith(ctx, r.quorum.quorumClient)
	if err != nil {
		return err
	}
	return kerr.ErrorForCode(resp.Results[0].ErrorCode)
}

func (r *run) grantAll(ctx context.Context, kind kmsg.ACLResourceType, name string) error {
	req := kmsg.CreateACLsRequest{Creations: []kmsg.CreateACLsRequestCreation{{
		ResourceType: kind, ResourceName: name, ResourcePatternType: kmsg.ACLResourcePatternTypeLiteral,
		Principal: "User:" + string(operator), Host: "*", Operation: kmsg.ACLOperationAll, PermissionType: kmsg.ACLPermissionTypeAllow,
	}}}
	resp, err := req.RequestWith(ctx, r.quorum.quorumClient)
	if err != nil {
		return err
	}
	return kerr.ErrorForCode(resp.Results[0].ErrorCode)
}

func denied(code int16) bool {
	return code == kerr.TopicAuthorizationFailed.Code || code == kerr.ClusterAuthorizationFailed.Code
}

// actAsGuest asks each node in turn to create a topic.
func (r *run) actAsGuest(ctx context.Context) {
	for turn := 0; sleep(ctx, 200*time.Millisecond); turn++ {
		r.askAsGuest(ctx, r.quorum.nodes[turn%r.Nodes])
	}
}

// finishAsGuest asks every node once the faults are over, since in a short run each
// earlier request may have met a node that was down or did not lead.
func (r *run) finishAsGuest(ctx context.Context) error {
	err := errors.New("no node has allowed or denied the guest's request")
	for _, n := range r.quorum.nodes {
		if r.askAsGuest(ctx, n) {
			err = nil
		}
	}
	return err
}

// askAsGuest reports whether the node either allowed or denied the request, and records which.
func (r *run) askAsGuest(ctx context.Context, n *node) bool {
	code, err := r.createAsGuest(ctx, n)
	if err != nil {
		return false // the node is down, or has yet to load the ACLs
	}
	outcome, known := outcomeOf(code)
	switch {
	case denied(code):
		r.record(func(h *history.History) { h.Access.RightlyDenied++ })
	case known && (outcome == history.Done || outcome == history.Exists):
		r.record(func(h *history.History) { h.Access.WronglyAllowed++ })
	default:
		return false
	}
	return true
}

func (r *run) createAsGuest(ctx context.Context, n *node) (code int16, err error) {
	ctx, cancel := context.WithTimeout(ctx, operationTimeout)
	defer cancel()
	conn, err := client.Dialer{Dial: r.security.dial(guest)}.Connect(ctx, n.Address)
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	return send(ctx, conn, &history.Operation{Verb: history.Create, Topic: "admin-guest", Partitions: 1})
}
