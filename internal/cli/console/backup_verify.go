package console

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/controllerd/controllerd/internal/cli"
	"github.com/controllerd/controllerd/internal/recovery/backup"
)

// VerifyBackups loads each file as a restore would, and goes on past a bad one. The name "-" stands for in.
func VerifyBackups(printer *cli.Printer, in io.Reader, files []string) (failures error) {
	for _, file := range files {
		b, err := readBackup(in, file)
		if err != nil {
			failures = errors.Join(failures, err)
			continue
		}
		err = printer.Print(summaryOf(b, file), func(page *cli.Page) {
			page.Linef("%s is intact: cluster %s at %s, up to offset %d: %s.",
				nameOf(file, "The standard input"), b.ClusterID, b.Taken.Format(time.RFC3339), b.End, contentsOf(b))
		})
		if err != nil {
			return err
		}
	}
	return failures
}

func readBackup(in io.Reader, file string) (*backup.Backup, error) {
	if file != "-" {
		return backup.ReadFile(file)
	}
	if isTerminal(in) {
		return nil, cli.Usagef("'-' reads a backup from a pipe or a file, and not from a terminal")
	}
	data, err := io.ReadAll(in)
	if err != nil {
		return nil, err
	}
	b, err := backup.Read(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, fmt.Errorf("the standard input: %w", err)
	}
	return b, nil
}
