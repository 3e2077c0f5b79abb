package transport

import (
	"cmp"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/rules/core"
	"github.com/controllerd/controllerd/internal/rules/security"
	"github.com/controllerd/controllerd/internal/security/acl"
)

// noTime is each timestamp in the reply to a caller who may not ask.
const noTime = -1

// noToken is the audit log's name for a token that was not made or not found.
const noToken = "(none)"

func createDelegationToken() api {
	return define(terms{max: 3, forwarded: true, audited: true}, serveCreateDelegationToken,
		func(_ *kmsg.CreateDelegationTokenRequest, resp *kmsg.CreateDelegationTokenResponse, err error) {
			resp.ErrorCode = request.Code(err)
		})
}

func serveCreateDelegationToken(c *call, req *kmsg.CreateDelegationTokenRequest, resp *kmsg.CreateDelegationTokenResponse) (err error) {
	requester := c.origin.Principal
	owner := security.Owner(req, requester)
	resp.PrincipalType, resp.PrincipalName = owner.Type, owner.Name
	resp.TokenRequesterPrincipalType, resp.TokenRequesterPrincipalName = requester.Type, requester.Name
	resp.ErrorCode, err = c.writeToken(func(t *security.Tokens, d *metadata.Draft) (string, error) {
		refusal := t.Create(d, c, req, resp)
		return fmt.Sprintf("%s of %.300s", cmp.Or(resp.TokenID, noToken), owner), refusal
	})
	if resp.ErrorCode == kerr.DelegationTokenRequestNotAllowed.Code || resp.ErrorCode == kerr.DelegationTokenAuthorizationFailed.Code {
		resp.IssueTimestamp, resp.ExpiryTimestamp, resp.MaxTimestamp = noTime, noTime, noTime
	}
	return err
}

func renewDelegationToken() api {
	return define(terms{max: 2, forwarded: true, audited: true}, serveRenewDelegationToken,
		func(_ *kmsg.RenewDelegationTokenRequest, resp *kmsg.RenewDelegationTokenResponse, err error) {
			resp.ErrorCode = request.Code(err)
		})
}

func serveRenewDelegationToken(c *call, req *kmsg.RenewDelegationTokenRequest, resp *kmsg.RenewDelegationTokenResponse) (err error) {
	resp.ExpiryTimestamp = noTime
	resp.ErrorCode, err = c.writeToken(func(t *security.Tokens, d *metadata.Draft) (id string, refusal error) {
		id = t.ID(&d.State, req.HMAC)
		resp.ExpiryTimestamp, refusal = t.Renew(d, c, req)
		return id, refusal
	})
	return err
}

func expireDelegationToken() api {
	return define(terms{max: 2, forwarded: true, audited: true}, serveExpireDelegationToken,
		func(_ *kmsg.ExpireDelegationTokenRequest, resp *kmsg.ExpireDelegationTokenResponse, err error) {
			resp.ErrorCode = request.Code(err)
		})
}

func serveExpireDelegationToken(c *call, req *kmsg.ExpireDelegationTokenRequest, resp *kmsg.ExpireDelegationTokenResponse) (err error) {
	resp.ExpiryTimestamp = noTime
	resp.ErrorCode, err = c.writeToken(func(t *security.Tokens, d *metadata.Draft) (id string, refusal error) {
		id = t.ID(&d.State, req.HMAC)
		resp.ExpiryTimestamp, refusal = t.Expire(d, c, req)
		return id, refusal
	})
	return err
}

// writeToken has the writer decide a request about the token that decide names,
// and audits it. A token cannot beget or prolong one, and nobody gets one
// without having logged in; of a forwarded client, the broker has checked that.
func (c *call) writeToken(decide func(*security.Tokens, *metadata.Draft) (token string, refusal error)) (code int16, err error) {
	var token string
	var refusal error = kerr.DelegationTokenRequestNotAllowed
	if !c.origin.byToken && (c.forwarded || c.origin.Principal != acl.Anonymous()) {
		if err := c.write(func(rules *core.Core, d *metadata.Draft) { token, refusal = decide(rules.Tokens, d) }); err != nil {
			return 0, err
		}
	}
	c.audit("token "+cmp.Or(token, noToken), request.Code(refusal))
	return request.Code(refusal), nil
}
