package console

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/controllerd/controllerd/internal/adminapi"
	"github.com/controllerd/controllerd/internal/cli"
	"github.com/controllerd/controllerd/internal/durable"
	"github.com/controllerd/controllerd/internal/recovery/backup"
)

// electionPatience is how long a backup waits for a quorum to have a leader.
const electionPatience = 10 * time.Second

// Backup saves the quorum's state in a file, which it replaces only with one
// that reads back.
func Backup(ctx context.Context, s cli.Session) error {
	var b *backup.Backup
	if err := durable.WriteFile(s.Args[0], func(file *os.File) (err error) {
		b, err = download(ctx, s.Client, file)
		return err
	}); err != nil {
		return err
	}
	result := struct {
		backup.Header
		File       string `json:"file"`
		End        int64  `json:"end_offset"`
		Topics     int    `json:"topics"`
		Partitions int    `json:"partitions"`
	}{b.Header, s.Args[0], int64(b.End), b.Counts.Topics, b.Counts.Partitions}
	return s.Print(result, func(page *cli.Page) {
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
	address, handle, err := takeBackup(ctx, c)
	for began := time.Now(); errors.Is(err, kerr.NotController) && time.Since(began) < electionPatience && ctx.Err() == nil; {
		time.Sleep(electionPatience / 200)
		address, handle, err = takeBackup(ctx, c)
	}
	if err != nil {
		return nil, cli.WithExit(cli.ExitUnavailable, err)
	}
	for at := int64(0); at < handle.Size; {
		chunk, err := cli.CallNode(ctx, c, address, adminapi.ReadBackup, adminapi.BackupPosition{ID: handle.ID, At: at})
		if err != nil {
			return nil, fmt.Errorf("download from %s: %w", address, err)
		}
		if len(chunk) == 0 {
			return nil, backup.ErrDamaged
		}
		if _, err := file.Write(chunk); err != nil {
			return nil, err
		}
		at += int64(len(chunk))
	}
	return backup.Read(file, handle.Size)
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
