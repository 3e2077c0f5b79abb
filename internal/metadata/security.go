package metadata

import (
	"cmp"
	"iter"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/internal/metadata/cow"
	"github.com/controllerd/controllerd/internal/security/acl"
)

// credentials are the ways to log in that the cluster keeps. The records in
// them are shared with every reader, and never changed.
type credentials struct {
	scram  cow.Map[scramKey, *kraft.UserScramCredential]
	tokens cow.Map[tokenID, *kraft.DelegationToken]
}

type scramKey struct {
	user      string
	mechanism int8
}

func (k scramKey) Compare(other scramKey) int {
	return cmp.Or(cmp.Compare(k.user, other.user), cmp.Compare(k.mechanism, other.mechanism))
}

type tokenID string

func (id tokenID) Compare(other tokenID) int { return cmp.Compare(id, other) }

// ScramCredential returns a user's credential for a mechanism, or nil.
func (s *State) ScramCredential(user string, mechanism int8) *kraft.UserScramCredential {
	credential, _ := s.credentials.scram.Get(scramKey{user, mechanism})
	return credential
}

// DelegationToken returns a token, or nil. It may have expired.
func (s *State) DelegationToken(id string) *kraft.DelegationToken {
	token, _ := s.credentials.tokens.Get(tokenID(id))
	return token
}

// DelegationTokens visits the tokens in the order of their ids. The state must
// not change meanwhile.
func (s *State) DelegationTokens() iter.Seq[*kraft.DelegationToken] {
	return func(yield func(*kraft.DelegationToken) bool) {
		for _, token := range s.credentials.tokens.All() {
			if !yield(token) {
				return
			}
		}
	}
}

// ACLRecord returns the record that adds a binding under an id.
func ACLRecord(id uuid.UUID, b acl.Binding) *kraft.AccessControlEntry {
	return &kraft.AccessControlEntry{
		ID: id, ResourceType: int8(b.ResourceType), ResourceName: b.Name, PatternType: int8(b.PatternType),
		Principal: b.Principal, Host: b.Host, Operation: int8(b.Operation), PermissionType: int8(b.Permission),
	}
}

func (s *State) addACL(r *kraft.AccessControlEntry) error {
	if _, taken := s.ACLs.Get(r.ID); taken {
		return faultf("ACL %s exists already", r.ID)
	}
	s.ACLs = s.ACLs.With(r.ID, acl.Binding{
		ResourceType: kmsg.ACLResourceType(r.ResourceType), Name: r.ResourceName,
		PatternType: kmsg.ACLResourcePatternType(r.PatternType), Principal: r.Principal, Host: r.Host,
		Operation: kmsg.ACLOperation(r.Operation), Permission: kmsg.ACLPermissionType(r.PermissionType),
	})
	return nil
}

func (s *State) removeACL(id uuid.UUID) error {
	if _, found := s.ACLs.Get(id); !found {
		return faultf("there is no ACL %s to remove", id)
	}
	s.ACLs = s.ACLs.Without(id)
	return nil
}

func (w *recordWalk) security() {
	for id, binding := range w.ACLs.All() {
		w.publish(ACLRecord(id, binding))
	}
	for _, credential := range w.credentials.scram.All() {
		w.publish(credential)
	}
	for token := range w.DelegationTokens() {
		w.publish(token)
	}
}
