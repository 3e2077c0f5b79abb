// Package cli is what controllerd's commands share: the flags that reach a
// quorum, tables and JSON, and exit codes. It knows no particular command.
package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/controllerd/controllerd/internal/security/auth"
)

// Exit codes.
const (
	ExitFailed      = 1 // it failed, was refused, or the answer is no
	ExitUsage       = 2
	ExitUnavailable = 3 // no controller answered, none leads, or time ran out
	ExitDenied      = 4 // the login or an ACL
	ExitInterrupted = 130
)

type exitError struct {
	error
	code int
}

func (e exitError) Unwrap() error { return e.error }

// WithExit gives an error the code that the process ends with.
func WithExit(code int, err error) error { return exitError{err, code} }

// Usagef reports a command line that makes no sense.
func Usagef(format string, args ...any) error {
	return WithExit(ExitUsage, fmt.Errorf(format, args...))
}

func exitCode(err error) int {
	if isDenial(err) {
		return ExitDenied
	}
	if e, ok := errors.AsType[exitError](err); ok {
		return e.code
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return ExitUnavailable
	}
	return ExitFailed
}

func isDenial(err error) bool {
	return errors.Is(err, auth.ErrAuthentication) ||
		errors.Is(err, kerr.ClusterAuthorizationFailed) || errors.Is(err, kerr.TopicAuthorizationFailed)
}

// Execute runs a command line, reports its error, and returns its exit code.
func Execute(ctx context.Context, root *cobra.Command) int {
	root.SilenceUsage, root.SilenceErrors = true, true
	began := false
	beforeRun(root, func() { began = true })
	command, err := root.ExecuteContextC(ctx)
	switch {
	case err == nil:
		return 0
	case ctx.Err() != nil && errors.Is(err, context.Cause(ctx)):
		return ExitInterrupted
	case !began:
		err = Usagef("%w\nRun '%s --help' for usage", err, command.CommandPath())
	}
	prefix := root.Name() + ": "
	for line := range strings.Lines(err.Error()) {
		fmt.Fprintln(root.ErrOrStderr(), prefix+Text(strings.ReplaceAll(strings.TrimSuffix(line, "\n"), "\t", "  ")))
		prefix = ""
	}
	return exitCode(err)
}

// beforeRun is how cobra's complaints about a command line are told from a command's own errors.
func beforeRun(command *cobra.Command, do func()) {
	if run := command.RunE; run != nil {
		command.RunE = func(command *cobra.Command, args []string) error {
			do()
			return run(command, args)
		}
	}
	for _, child := range command.Commands() {
		beforeRun(child, do)
	}
}

// Group returns a command that only holds others. Unlike cobra's own, it fails
// on a subcommand that it does not have.
func Group(name, short string, children ...*cobra.Command) *cobra.Command {
	group := &cobra.Command{
		Use: name, Short: short, Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	group.AddCommand(children...)
	return group
}
