package console

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/mattn/go-isatty"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/controllerd/controllerd/internal/adminapi"
	"github.com/controllerd/controllerd/internal/cli"
	"github.com/controllerd/controllerd/internal/durable"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/recovery/backup"
)

// electionPatience is how long a backup waits for a quorum to have a leader.
const electionPatience = 10 * time.Second

// Backup saves the quorum's state in a file, which it replaces only with one
// that reads back. The name "-" stands for the standard output.
func Backup(ctx context.Context, s cli.Session) error {
	path := s.Args[0]
	if path == "-" {
		return backupToStdout(ctx, s)
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return cli.Usagef("%s is a directory: name a file, or give --keep with the number of backups to keep there", path)
	}
	var b *backup.Backup
	err := durable.WriteFile(path, func(file *os.File) (err error) {
		b, err = download(ctx, s.Client, file)
		return err
	})
	if err != nil {
		return err
	}
	return reportSaved(ctx, s, b, path)
}

// BackupSeries adds a dated backup to a directory, and only then removes those beyond keep.
// It does not create the directory, whose absence may mean that a volume is not mounted.
func BackupSeries(ctx context.Context, s cli.Session, keep int) error {
	dir := s.Args[0]
	if keep < 1 || dir == "-" {
		return cli.Usagef("--keep takes a number of 1 or more, and the backups go to a directory")
	}
	b, data, err := downloadToMemory(ctx, s.Client)
	if err != nil {
		return err
	}
	path := filepath.Join(dir, b.SeriesName())
	if err := durable.WriteBytes(path, data); err != nil {
		return fmt.Errorf("cannot save a backup in the directory %s: %w", dir, err)
	}
	if err := reportSaved(ctx, s, b, path); err != nil {
		return err
	}
	if err := backup.Prune(dir, b.Header, keep); err != nil {
		return fmt.Errorf("the backup is saved, but older ones could not be removed: %w", err)
	}
	return nil
}

// backupToStdout writes nothing until the whole backup has read back. Its report goes to the standard error.
func backupToStdout(ctx context.Context, s cli.Session) error {
	if isTerminal(s.Out) {
		return cli.Usagef("a backup is binary and holds credentials: send it to a pipe or a file, and not to a terminal")
	}
	// Memory, since the usual reason for a pipe is a container with no disk to write to.
	b, data, err := downloadToMemory(ctx, s.Client)
	if err != nil {
		return err
	}
	if _, err := s.Out.Write(data); err != nil {
		return err
	}
	s.Printer = &cli.Printer{Out: s.Err, Err: s.Err, JSON: s.JSON}
	return reportSaved(ctx, s, b, "-")
}

// isTerminal takes a reader or a writer.
func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && isatty.IsTerminal(file.Fd())
}

// reportSaved tells the user, and the quorum, which keeps the date for its metric. The backup is good even if that fails.
func reportSaved(ctx context.Context, s cli.Session, b *backup.Backup, file string) error {
	if !b.Retired {
		// An earlier release may lead at format 1, and would only say that it has no such command.
		err := b.State.Format.Allows("the metric", metadata.Format2)
		if err == nil {
			_, err = cli.Call(ctx, s.Client, adminapi.BackupSaved, b.Taken)
		}
		if err != nil {
			s.Notef("The backup is saved, but controllerd_backup_age_seconds does not count it: %v", err)
		}
	}
	return s.Print(summaryOf(b, file), func(page *cli.Page) {
		page.Linef("Saved cluster %s up to offset %d in %s: %s.", b.ClusterID, b.End, nameOf(file, "the standard output"), contentsOf(b))
	})
}

type backupSummary struct {
	backup.Header
	File       string `json:"file"`
	End        int64  `json:"end_offset"`
	Topics     int    `json:"topics"`
	Partitions int    `json:"partitions"`
}

func summaryOf(b *backup.Backup, file string) backupSummary {
	return backupSummary{b.Header, file, int64(b.End), b.Counts.Topics, b.Counts.Partitions}
}

// nameOf spells out the stream that "-" stands for.
func nameOf(file, stream string) string {
	if file == "-" {
		return stream
	}
	return file
}

func contentsOf(b *backup.Backup) string {
	return cli.Count(b.Counts.Topics, "topic") + ", " + cli.Count(b.Counts.Partitions, "partition")
}

func downloadToMemory(ctx context.Context, c *cli.Client) (*backup.Backup, []byte, error) {
	var data bytes.Buffer
	if err := receive(ctx, c, &data); err != nil {
		return nil, nil, err
	}
	b, err := backup.Read(bytes.NewReader(data.Bytes()), int64(data.Len()))
	return b, data.Bytes(), err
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
