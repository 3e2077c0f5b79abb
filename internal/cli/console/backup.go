package console

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/mattn/go-isatty"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/controllerd/controllerd/internal/adminapi"
	"github.com/controllerd/controllerd/internal/cli"
	"github.com/controllerd/controllerd/internal/durable"
	"github.com/controllerd/controllerd/internal/recovery/backup"
)

// electionPatience is how long a backup waits for a quorum to have a leader.
const electionPatience = 10 * time.Second

// Backup saves the quorum's state in a file, which it replaces only with one
// that reads back. The name "-" stands for the standard output.
func Backup(ctx context.Context, s cli.Session) error {
	if s.Args[0] == "-" {
		return backupToStdout(ctx, s)
	}
	var b *backup.Backup
	err := durable.WriteFile(s.Args[0], func(file *os.File) (err error) {
		b, err = download(ctx, s.Client, file)
		return err
	})
	if err != nil {
		return err
	}
	return printSaved(s.Printer, b, s.Args[0])
}

// backupToStdout writes nothing until the whole backup has read back. Its report goes to the standard error.
func backupToStdout(ctx context.Context, s cli.Session) error {
	if isTerminal(s.Out) {
		return cli.Usagef("a backup is binary and holds credentials: send it to a pipe or a file, and not to a terminal")
	}
	// Memory, since the usual reason for a pipe is a container with no disk to write to.
	var data bytes.Buffer
	if err := receive(ctx, s.Client, &data); err != nil {
		return err
	}
	b, err := backup.Read(bytes.NewReader(data.Bytes()), int64(data.Len()))
	if err != nil {
		return err
	}
	if _, err := data.WriteTo(s.Out); err != nil {
		return err
	}
	return printSaved(&cli.Printer{Out: s.Err, JSON: s.JSON}, b, "-")
}

func isTerminal(out io.Writer) bool {
	file, ok := out.(*os.File)
	return ok && isatty.IsTerminal(file.Fd())
}

func printSaved(printer *cli.Printer, b *backup.Backup, file string) error {
	result := struct {
		backup.Header
		File       string `json:"file"`
		End        int64  `json:"end_offset"`
		Topics     int    `json:"topics"`
		Partitions int    `json:"partitions"`
	}{b.Header, file, int64(b.End), b.Counts.Topics, b.Counts.Partitions}
	return printer.Print(result, func(page *cli.Page) {
		page.Linef("Saved cluster %s up to offset %d in %s: %s, %s.", b.ClusterID, b.End, result.File,
			cli.Count(result.Topics, "topic"), cli.Count(result.Partitions, "partition"))
	})
}

// fetchState is a backup that is not kept.
func fetchState(ctx context.Context, c *cli.Client, scratchDir string) (*backup.Backup, error) {
	file, err := os.CreateTemp(scratchDir, "state")
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	if err := os.Remove(file.Name()); err != nil {
		return nil, err
	}
	return download(ctx, c, file)
}

func download(ctx context.Context, c *cli.Client, file *os.File) (*backup.Backup, error) {
	if err := receive(ctx, c, file); err != nil {
		return nil, err
	}
	size, err := file.Seek(0, io.SeekCurrent)
	if err != nil {
		return nil, err
	}
	return backup.Read(file, size)
}

// receive copies a new backup to out, unchecked.
func receive(ctx context.Context, c *cli.Client, out io.Writer) error {
	address, handle, err := takeBackup(ctx, c)
	for began := time.Now(); errors.Is(err, kerr.NotController) && time.Since(began) < electionPatience && ctx.Err() == nil; {
		time.Sleep(electionPatience / 200)
		address, handle, err = takeBackup(ctx, c)
	}
	if err != nil {
		return cli.WithExit(cli.ExitUnavailable, err)
	}
	for at := int64(0); at < handle.Size; {
		chunk, err := cli.CallNode(ctx, c, address, adminapi.ReadBackup, adminapi.BackupPosition{ID: handle.ID, At: at})
		if err != nil {
			return fmt.Errorf("download from %s: %w", address, err)
		}
		if len(chunk) == 0 {
			return backup.ErrDamaged
		}
		if _, err := out.Write(chunk); err != nil {
			return err
		}
		at += int64(len(chunk))
	}
	return nil
}

// takeBackup asks all nodes at once, because a retired quorum has no leader to find.
func takeBackup(ctx context.Context, c *cli.Client) (address string, handle adminapi.BackupHandle, err error) {
	type answer struct {
		address string
		handle  adminapi.BackupHandle
		err     error
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	answers := make(chan answer, len(c.Addresses))
	for _, address := range c.Addresses {
		go func() {
			handle, err := cli.CallNode(ctx, c, address, adminapi.TakeBackup, struct{}{})
			answers <- answer{address, handle, err}
		}()
	}
	for range c.Addresses {
		a := <-answers
		if a.err == nil || errors.Is(a.err, kerr.ClusterAuthorizationFailed) {
			return a.address, a.handle, a.err
		}
		err = errors.Join(err, fmt.Errorf("%s: %w", a.address, a.err))
	}
	return "", handle, err
}
