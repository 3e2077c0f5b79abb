package security

import (
	"bytes"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/security/credentials"
)

// ScramRecord returns the record that stores a user's credential.
func ScramRecord(u credentials.ScramUser) *kraft.UserScramCredential {
	c := u.Credential
	return &kraft.UserScramCredential{
		Name: u.Name, Mechanism: int8(u.Mechanism), Salt: c.Salt, StoredKey: c.StoredKey, ServerKey: c.ServerKey, Iterations: c.Iterations,
	}
}

// scramAsk is one deletion or upsertion, as far as it can be judged by itself.
type scramAsk struct {
	user   string
	record kraft.Record
	err    error
}

// AlterScram derives the keys of a request (KIP-554), and returns the function
// that decides it, a slice at a time. It answers once for each user.
func AlterScram(req *kmsg.AlterUserSCRAMCredentialsRequest, resp *kmsg.AlterUserSCRAMCredentialsResponse) func(*metadata.Draft) bool {
	var asks []scramAsk
	for _, ask := range req.Deletions {
		removal := &kraft.RemoveUserScramCredential{Name: ask.Name, Mechanism: ask.Mechanism}
		asks = append(asks, scramAsk{ask.Name, removal, checkScramUser(ask.Name, ask.Mechanism)})
	}
	for _, ask := range req.Upsertions {
		asks = append(asks, scramUpsertion(ask))
	}
	distinct, repeated := metadata.Distinct(asks, func(a *scramAsk) string { return a.user })
	resp.Results = make([]kmsg.AlterUserSCRAMCredentialsResponseResult, len(distinct))
	items := metadata.NewItems(len(distinct))
	return func(d *metadata.Draft) bool {
		return items.DecideChange(d, false, func(change *metadata.Change, i int) {
			ask, result := distinct[i], &resp.Results[i]
			result.User = ask.user
			result.ErrorCode, result.ErrorMessage = request.Outcome(ask.admit(&d.State, change, repeated[ask.user]))
		})
	}
}

func (a *scramAsk) admit(s *metadata.State, change *metadata.Change, repeated bool) error {
	removal, removes := a.record.(*kraft.RemoveUserScramCredential)
	switch {
	case a.err != nil:
		return a.err
	case removes && s.ScramCredential(a.user, removal.Mechanism) == nil:
		return request.Refuse(kerr.ResourceNotFound, "The user has no %v credential.", credentials.ScramMechanism(removal.Mechanism))
	case repeated:
		return request.Refuse(kerr.DuplicateResource, "One request cannot alter a user twice.")
	}
	return change.Add(a.record)
}

func scramUpsertion(ask kmsg.AlterUserSCRAMCredentialsRequestUpsertion) scramAsk {
	err := checkScramUser(ask.Name, ask.Mechanism)
	switch {
	case err != nil:
	case ask.Iterations < credentials.MinScramIterations || ask.Iterations > credentials.MaxScramIterations:
		err = request.Refuse(kerr.UnacceptableCredential, "Iterations must be from %d to %d.",
			credentials.MinScramIterations, credentials.MaxScramIterations)
	case len(ask.SaltedPassword) == 0:
		err = request.Refuse(kerr.UnacceptableCredential, "The salted password is empty.")
	default:
		mechanism := credentials.ScramMechanism(ask.Mechanism)
		credential := mechanism.FromSaltedPassword(ask.SaltedPassword, bytes.Clone(ask.Salt), ask.Iterations)
		user := credentials.ScramUser{Name: ask.Name, Mechanism: mechanism, Credential: credential}
		return scramAsk{user: ask.Name, record: ScramRecord(user)}
	}
	return scramAsk{user: ask.Name, err: err}
}

func checkScramUser(name string, mechanism int8) error {
	if name == "" {
		return request.Refuse(kerr.UnacceptableCredential, "The user's name is empty.")
	}
	if !credentials.ScramMechanism(mechanism).Valid() {
		return request.Refuse(kerr.UnsupportedSaslMechanism, "SCRAM mechanism %d is unknown.", mechanism)
	}
	return nil
}
