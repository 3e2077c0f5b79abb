// Package adminapi declares every operator command, with its request and its
// reply. The HTTP API returns the same types, whose JSON is a promise to users:
// fields may be added, never renamed or removed.
//
// A command travels over the controller listener as a private Kafka request with
// JSON inside, so TLS, SASL and ACLs cover it. Package admin serves the commands.
package adminapi

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/client"
	"github.com/controllerd/controllerd/internal/kafka/request"
)

// Command declares one command, for both those who send it and those who serve it.
type Command[Args, Result any] struct {
	Name  string
	Needs kmsg.ACLOperation // on the cluster
}

// Call runs the command on the node at the other end of a connection.
func (c Command[Args, Result]) Call(ctx context.Context, conn *client.Conn, args Args) (result Result, err error) {
	body, err := json.Marshal(args)
	if err != nil {
		return result, err
	}
	untyped, err := conn.RequestAt(ctx, &Request{Name: c.Name, Body: body}, 0)
	if err != nil {
		return result, err
	}
	resp, ok := untyped.(*Response)
	if !ok {
		return result, fmt.Errorf("%s was answered with a %T", c.Name, untyped)
	}
	if err := resp.Err(); err != nil {
		return result, err
	}
	return result, json.Unmarshal(resp.Body, &result)
}

// CallLeader runs the command on the leader, wherever that is. If the leader
// changes meanwhile, the command may run twice.
func (c Command[Args, Result]) CallLeader(ctx context.Context, quorum *client.Quorum, args Args) (result Result, err error) {
	err = quorum.Do(ctx, func(ctx context.Context, conn *client.Conn) error {
		result, err = c.Call(ctx, conn, args)
		return err
	})
	return result, err
}

// Handler is a command with the code that serves it.
type Handler struct {
	Name  string
	Needs kmsg.ACLOperation
	Serve func(ctx context.Context, caller request.Caller, args []byte) ([]byte, error)
}

// Handle returns the handler that serves the command with a function.
func (c Command[Args, Result]) Handle(serve func(context.Context, request.Caller, Args) (Result, error)) Handler {
	return Handler{Name: c.Name, Needs: c.Needs, Serve: func(ctx context.Context, caller request.Caller, body []byte) ([]byte, error) {
		var args Args
		if err := json.Unmarshal(body, &args); err != nil {
			return nil, request.Refuse(kerr.InvalidRequest, "The arguments of %s are malformed: %v.", c.Name, err)
		}
		result, err := serve(ctx, caller, args)
		if err != nil {
			return nil, err
		}
		return json.Marshal(result)
	}}
}

// None is the query of a view that takes no parameters.
type None struct{}
