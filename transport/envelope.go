package transport

import (
	"fmt"
	"reflect"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/kafka/wire"
	"github.com/controllerd/controllerd/internal/security/acl"
)

// Envelope carries a client's request through a broker. The broker needs
// ClusterAction, and the client whatever its request needs.
func envelope() api {
	return define(terms{needs: kmsg.ACLOperationClusterAction}, serveEnvelope,
		func(_ *kmsg.EnvelopeRequest, resp *kmsg.EnvelopeResponse, err error) {
			resp.ErrorCode = request.Code(err)
		})
}

func serveEnvelope(c *call, req *kmsg.EnvelopeRequest, resp *kmsg.EnvelopeResponse) error {
	from, err := wire.ParseOrigin(req)
	if err != nil {
		return err
	}
	if err := checkTexts(reflect.ValueOf(from.Principal)); err != nil {
		return fmt.Errorf("%w: %w", kerr.PrincipalDeserializationFailure, err)
	}
	header, body, err := wire.ParseHeader(req.RequestData)
	if err != nil {
		return fmt.Errorf("%w: %w", kerr.InvalidRequest, err)
	}
	client := acl.Caller{Principal: acl.Principal{Type: from.Principal.Type, Name: from.Principal.Name}, Addr: from.Address}
	inner := &call{conn: c.conn, ctx: c.ctx, header: header, origin: origin{client, from.Principal.TokenAuthenticated}, forwarded: true}
	answer, err := inner.dispatch(body)
	if err != nil {
		return err
	}
	if inner.stream != nil {
		content, err := inner.stream()
		c.streamBytes(resp, &resp.ResponseData, content)
		return err
	}
	resp.ResponseData, err = wire.AppendBareResponse(make([]byte, 0, 2<<10), header, answer)
	return err
}
