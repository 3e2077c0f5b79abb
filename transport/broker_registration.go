package transport

import (
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/rules/core"
)

func brokerRegistration() api {
	return define(terms{max: 4, needs: kmsg.ACLOperationClusterAction, whole: true}, serveBrokerRegistration,
		func(_ *kmsg.BrokerRegistrationRequest, resp *kmsg.BrokerRegistrationResponse, err error) {
			resp.ErrorCode, resp.BrokerEpoch = request.Code(err), -1
		})
}

func serveBrokerRegistration(c *call, req *kmsg.BrokerRegistrationRequest, resp *kmsg.BrokerRegistrationResponse) error {
	c.server.absentees.heard(req.BrokerID)
	var refusal error
	if err := c.write(func(rules *core.Core, d *metadata.Draft) {
		resp.BrokerEpoch, refusal = rules.Brokers.Register(d, req, time.Now())
	}); err != nil {
		return err
	}
	// The reply has no room for a reason, so the log is the only place for it.
	if errors.Is(refusal, kerr.InconsistentClusterID) {
		c.refuseForeign(req.BrokerID, refusal.Error())
	} else if refusal != nil {
		c.server.complain(refusal.Error(), "refusing a broker's registration", "broker", req.BrokerID, "client", c.origin.Addr, "reason", refusal)
	}
	return refusal
}
