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

// AlterScramCredentials decides a request, and answers once for each user.
func AlterScramCredentials(d *metadata.Draft, req *kmsg.AlterUserSCRAMCredentialsRequest, resp *kmsg.AlterUserSCRAMCredentialsResponse) {
	var asks []scramAsk
	for _, ask := range req.Deletions {
		asks = append(asks, scramDeletion(&d.State, ask))
	}
	for _, ask := range req.Upsertions {
		asks = append(asks, scramUpsertion(ask))
	}
	repeated := request.Repeated(asks, func(a *scramAsk) string { return a.user })
	answered := map[string]bool{}
	var change metadata.Change
	for _, ask := range asks {
		switch {
		case answered[ask.user]:
			continue
		case ask.err != nil:
		case repeated[ask.user]:
			ask.err = request.Refuse(kerr.DuplicateResource, "One request cannot alter a user twice.")
		default:
			ask.err = change.Add(ask.record)
		}
		answered[ask.user] = true
		result := kmsg.AlterUserSCRAMCredentialsResponseResult{User: ask.user}
		result.ErrorCode, result.ErrorMessage = request.Outcome(ask.err)
		resp.Results = append(resp.Results, result)
	}
	change.Write(d)
}

func scramDeletion(s *metadata.State, ask kmsg.AlterUserSCRAMCredentialsRequestDeletion) scramAsk {
	err := checkScramUser(ask.Name, ask.Mechanism)
	if err == nil && s.ScramCredential(ask.Name, ask.Mechanism) == nil {
		err = request.Refuse(kerr.ResourceNotFound, "The user has no %v credential.", credentials.ScramMechanism(ask.Mechanism))
	}
	return scramAsk{ask.Name, &kraft.RemoveUserScramCredential{Name: ask.Name, Mechanism: ask.Mechanism}, err}
}

func scramUpsertion(ask kmsg.AlterUserSCRAMCredentialsRequestUpsertion) scramAsk {
	err := checkScramUser(ask.Name, ask.Mechanism)
	switch {
	case err != nil:
	case ask.Iterations < credentials.MinScramIterations || ask.Iterations > credentials.MaxScramIterations:
		err = request.Refuse(kerr.UnacceptableCredential, "Iterations must be from %d to %d.", credentials.MinScramIterations, credentials.MaxScramIterations)
	case len(ask.SaltedPassword) == 0:
		err = request.Refuse(kerr.UnacceptableCredential, "The salted password is empty.")
	default:
		mechanism := credentials.ScramMechanism(ask.Mechanism)
		credential := mechanism.FromSaltedPassword(ask.SaltedPassword, bytes.Clone(ask.Salt), ask.Iterations)
		return scramAsk{user: ask.Name, record: ScramRecord(credentials.ScramUser{Name: ask.Name, Mechanism: mechanism, Credential: credential})}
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
