package transport

import (
	"github.com/twmb/franz-go/pkg/kmsg"
)

// served lists every API. Brokers offer their clients only the forwarded APIs
// that ApiVersions names here. Those start at version 0, which a 3.9 broker still
// accepts and passes on as it came (KIP-590).
func served() []api {
	return []api{
		apiVersions(), saslHandshake(), saslAuthenticate(), envelope(), operatorCommand(),

		fetch(), fetchSnapshot(), describeQuorum(), describeCluster(), addRaftVoter(), removeRaftVoter(),

		brokerRegistration(), brokerHeartbeat(), unregisterBroker(),
		alterPartition(), assignReplicasToDirs(), allocateProducerIDs(),

		createTopics(), deleteTopics(), createPartitions(),
		alterReassignments(), listReassignments(), electLeaders(),

		describeConfigs(), incrementalAlterConfigs(), alterConfigs(), alterClientQuotas(),
		updateFeatures(), unregisterController(),

		describeACLs(), createACLs(), deleteACLs(), alterScramCredentials(),
		createDelegationToken(), renewDelegationToken(), expireDelegationToken(),
	}
}

// api is how one kind of request is served.
type api struct {
	terms
	key        kmsg.Key
	newRequest func() kmsg.Request
	shapes     shapes
	serve      func(*call, kmsg.Request) (kmsg.Response, error)
	refuse     func(kmsg.Request, error) kmsg.Response
}

// terms say who may send a request, and how.
type terms struct {
	min, max int16 // versions
	// needs is the right on the cluster that a caller must have. An API without
	// one checks each item itself, or is open to all.
	needs kmsg.ACLOperation
	// forwarded APIs may come in an Envelope.
	forwarded bool
	// audited APIs are admin changes, whose refusal as a whole is logged.
	audited bool
	private bool // not advertised
	// whole APIs are decided in one piece, and so may have only a few entries.
	whole bool
}

// define makes an api of two functions. serve fills in the response. If it
// fails, refuse reports the error in a fresh one.
func define[Req any, P interface {
	*Req
	kmsg.Request
}, Resp kmsg.Response](t terms, serve func(*call, P, Resp) error, refuse func(P, Resp, error)) api {
	response := func(req kmsg.Request) (P, Resp) {
		resp := req.ResponseKind()
		resp.SetVersion(req.GetVersion())
		return req.(P), resp.(Resp) //nolint:forcetypeassert // kmsg pairs the two types, and newRequest made the first
	}
	newRequest := func() kmsg.Request { return P(new(Req)) }
	return api{
		terms: t, key: kmsg.Key(P(new(Req)).Key()),
		newRequest: newRequest, shapes: shapesOf(newRequest, t.max),
		serve: func(c *call, untyped kmsg.Request) (kmsg.Response, error) {
			req, resp := response(untyped)
			return resp, serve(c, req, resp)
		},
		refuse: func(untyped kmsg.Request, err error) kmsg.Response {
			req, resp := response(untyped)
			refuse(req, resp, err)
			return resp
		},
	}
}
