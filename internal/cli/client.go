package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/adminapi"
	"github.com/controllerd/controllerd/internal/kafka/client"
)

// Client reaches a quorum, and gives each request the time that the user allowed.
type Client struct {
	Quorum    *client.Quorum
	Dialer    client.Dialer
	Addresses []string // those that the user named, and the members'
	Contact   string   // the controller that named the members

	timeout time.Duration
}

// Close ends the client's connections.
func (c *Client) Close() { c.Quorum.Close() }

// Request sends one of Kafka's requests to the leader. It implements kmsg.Requestor.
func (c *Client) Request(ctx context.Context, req kmsg.Request) (kmsg.Response, error) {
	ctx, cancel := c.Bound(ctx)
	defer cancel()
	return c.Quorum.Request(ctx, req)
}

// Call runs an operator command on the leader.
func Call[Args, Result any](ctx context.Context, c *Client, command adminapi.Command[Args, Result], args Args) (Result, error) {
	ctx, cancel := c.Bound(ctx)
	defer cancel()
	return command.CallLeader(ctx, c.Quorum, args)
}

// CallNode runs an operator command on one node, whether or not it leads.
func CallNode[Args, Result any](
	ctx context.Context, c *Client, address string, command adminapi.Command[Args, Result], args Args,
) (result Result, err error) {
	ctx, cancel := c.Bound(ctx)
	defer cancel()
	conn, err := c.Dialer.Connect(ctx, address)
	if err != nil {
		return result, err
	}
	defer conn.Close()
	return command.Call(ctx, conn, args)
}

// Bound returns a context that ends after the time that the user allowed.
func (c *Client) Bound(ctx context.Context) (context.Context, context.CancelFunc) {
	if c.timeout <= 0 {
		return context.WithCancel(ctx)
	}
	return context.WithTimeoutCause(ctx, c.timeout, WithExit(ExitUnavailable, fmt.Errorf("gave up after %v", c.timeout)))
}

// Session is what a command that talks to a quorum works with.
type Session struct {
	*Client
	*Printer
	Args []string
}

// Online completes a command that talks to a quorum: it gets the connection's
// flags and --json, and run is called once a controller has answered.
func Online(command *cobra.Command, run func(context.Context, Session) error) *cobra.Command {
	connection := new(Connection)
	connection.AddFlags(command)
	return Offline(command, func(ctx context.Context, printer *Printer, args []string) error {
		client, err := connection.Open(ctx)
		if err != nil {
			return err
		}
		defer client.Close()
		return run(ctx, Session{client, printer, args})
	})
}

// Offline completes a command that only prints: it gets --json. Like Online,
// it takes no arguments unless its Args say otherwise.
func Offline(command *cobra.Command, run func(ctx context.Context, printer *Printer, args []string) error) *cobra.Command {
	printer := new(Printer)
	command.Flags().BoolVar(&printer.JSON, "json", false, "print JSON, for scripts")
	if command.Args == nil {
		command.Args, command.ValidArgsFunction = cobra.NoArgs, cobra.NoFileCompletions
	}
	command.RunE = func(command *cobra.Command, args []string) error {
		printer.Out, printer.Err = command.OutOrStdout(), command.ErrOrStderr()
		return run(command.Context(), printer, args)
	}
	return command
}

// Complete has the shell complete an Online command's arguments with what
// candidates finds on the quorum.
func Complete(command *cobra.Command, candidates func(context.Context, *Client, string) ([]string, error)) *cobra.Command {
	command.ValidArgsFunction = func(command *cobra.Command, _ []string, prefix string) (found []string, _ cobra.ShellCompDirective) {
		ctx, cancel := context.WithTimeout(command.Context(), 2*time.Second)
		defer cancel()
		connection := Connection{
			Bootstrap: command.Flag("bootstrap-controller").Value.String(), CommandConfig: command.Flag("command-config").Value.String(),
		}
		if client, err := connection.Open(ctx); err == nil {
			defer client.Close()
			found, _ = candidates(ctx, client, prefix) // a shell has no place for an error
		}
		return found, cobra.ShellCompDirectiveNoFileComp
	}
	return command
}
