package transport

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/adminapi"
	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/kafka/wire"
	"github.com/controllerd/controllerd/internal/node/limits"
	"github.com/controllerd/controllerd/internal/writer"
)

const operatorKey kmsg.Key = adminapi.Key

// An operator command is a private request. Each command names the right on
// the cluster that it needs, and all but those that only describe are audited.
func operatorCommand() api {
	return define(terms{private: true}, serveOperatorCommand,
		func(_ *adminapi.Request, resp *adminapi.Response, err error) { resp.SetError(err) })
}

func serveOperatorCommand(c *call, req *adminapi.Request, resp *adminapi.Response) (err error) {
	commands := c.server.config.Commands
	i := slices.IndexFunc(commands, func(h adminapi.Handler) bool { return h.Name == req.Name })
	if i < 0 {
		return request.Refuse(kerr.UnsupportedVersion, "This release has no command %.100q.", req.Name)
	}
	if err := c.require(commands[i].Needs); err != nil {
		return err
	}
	c.slot.Use(limits.Operator)
	if commands[i].Needs == kmsg.ACLOperationDescribe {
		resp.Body, err = c.query(commands[i], req.Body)
		return err
	}
	resp.Body, err = commands[i].Serve(writer.WithCause(c.ctx, c.cause(req.Name)), c, req.Body)
	c.audit(req.Name, request.Code(err))
	return err
}

// query serves a command that only reads. A small reply never waits. A large one is
// dropped while it waits for the budget, and then made again.
func (c *call) query(command adminapi.Handler, args []byte) ([]byte, error) {
	reply, err := command.Serve(c.ctx, c, args)
	if len(reply) <= wire.ChunkBytes {
		return reply, err
	}
	if err := c.lease.TakePage(c.ctx); err != nil {
		return nil, err
	}
	return command.Serve(c.ctx, c, args)
}
