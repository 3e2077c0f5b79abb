package console

import (
	"bufio"
	"errors"
	"io"
	"strings"

	"github.com/controllerd/controllerd/internal/cli"
)

// Consent is how a command learns that the operator accepts what it has shown.
type Consent struct {
	Given bool
	In    io.Reader
}

func (c Consent) ask(printer *cli.Printer) error {
	if c.Given {
		return nil
	}
	printer.Notef("Type yes to go on:")
	if lines := bufio.NewScanner(c.In); lines.Scan() && strings.EqualFold(strings.TrimSpace(lines.Text()), "yes") {
		return nil
	}
	return errors.New("not confirmed, so nothing was changed; a script confirms with --yes")
}
