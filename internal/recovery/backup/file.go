// Package backup is a copy of the replicated state in one file.
//
// A file is the line "controllerd backup", then blocks that each follow their
// size in four bytes, then the SHA-256 of all that. The first block is a Header
// in JSON, and the others are the state's records.
package backup

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/controllerd/controllerd/internal/metadata"
)

const magic = "controllerd backup\n"

var (
	// ErrNotBackup means that a file is something else.
	ErrNotBackup = errors.New("it is not a controllerd backup")
	// ErrDamaged means that a file has changed since it was written.
	ErrDamaged = errors.New("the backup is damaged or cut short")
)

// Header says where a backup comes from.
type Header struct {
	Format    metadata.Format `json:"format"`
	ClusterID string          `json:"cluster_id"`
	Release   string          `json:"release"`
	Taken     time.Time       `json:"taken"`
}

// Backup is the content of a file.
type Backup struct {
	Header
	*metadata.State
}

// Write streams the backup, and holds one block at a time.
func (b *Backup) Write(out io.Writer) error {
	header := b.Header
	header.Format = b.State.Format
	text, err := json.Marshal(header)
	if err != nil {
		return err
	}
	sum := sha256.New()
	w := bufio.NewWriter(io.MultiWriter(out, sum)) // Flush reports its first failure
	block := func(data []byte) {
		_, _ = w.Write(binary.BigEndian.AppendUint32(nil, uint32(len(data))))
		_, _ = w.Write(data)
	}
	_, _ = w.WriteString(magic)
	block(text)
	for records, err := range b.Encode() {
		if err != nil {
			return fmt.Errorf("encode the state: %w", err)
		}
		block(records)
	}
	if err := w.Flush(); err != nil {
		return err
	}
	_, err = out.Write(sum.Sum(nil))
	return err
}

// ReadFile is Read for a file, which its errors name.
func ReadFile(path string) (*Backup, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return nil, err
	}
	b, err := Read(file, size)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return b, nil
}

// Read checks the whole of a backup, and only then decodes it.
func Read(file io.ReaderAt, size int64) (*Backup, error) {
	if err := verify(file, size); err != nil {
		return nil, err
	}
	blocks := bufio.NewReader(io.NewSectionReader(file, int64(len(magic)), size-int64(len(magic))-sha256.Size))
	var block bytes.Buffer
	b := new(Backup)
	if err := readBlock(blocks, &block); err != nil || json.Unmarshal(block.Bytes(), &b.Header) != nil {
		return nil, fmt.Errorf("%w: it has no header", ErrDamaged)
	}
	if b.Header.Format.Readable() != nil {
		return nil, fmt.Errorf("the backup has format %d, and this release reads formats 1 to %d: "+
			"use release %.40q, which wrote it, or a later one",
			b.Header.Format, metadata.NewestFormat, b.Release)
	}
	d := metadata.NewDraft(metadata.Empty(), 0, metadata.Limits{})
	d.Format = b.Header.Format
	err := readBlock(blocks, &block)
	for ; err == nil; err = readBlock(blocks, &block) {
		d.Replay(block.Bytes())
	}
	if !errors.Is(err, io.EOF) {
		return nil, err
	}
	if b.State, _, err = d.Finish(); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	if b.Level() == 0 || b.ClusterID == "" {
		return nil, fmt.Errorf("%w: it holds no cluster", ErrDamaged)
	}
	return b, nil
}

func verify(file io.ReaderAt, size int64) error {
	var start [len(magic)]byte
	if _, err := file.ReadAt(start[:], 0); err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if string(start[:]) != magic {
		return ErrNotBackup
	}
	var stored [sha256.Size]byte
	if size < int64(len(start)+len(stored)) {
		return ErrDamaged
	}
	sum := sha256.New()
	if _, err := io.Copy(sum, io.NewSectionReader(file, 0, size-sha256.Size)); err != nil {
		return err
	}
	if _, err := io.ReadFull(io.NewSectionReader(file, size-sha256.Size, sha256.Size), stored[:]); err != nil {
		return err
	}
	if !bytes.Equal(sum.Sum(nil), stored[:]) {
		return fmt.Errorf("%w: it fails its checksum", ErrDamaged)
	}
	return nil
}

// readBlock takes memory as the bytes arrive. It returns io.EOF between blocks only.
func readBlock(source io.Reader, into *bytes.Buffer) error {
	var size uint32
	if err := binary.Read(source, binary.BigEndian, &size); err != nil {
		return err
	}
	into.Reset()
	_, err := io.CopyN(into, source, int64(size))
	if errors.Is(err, io.EOF) {
		return ErrDamaged
	}
	return err
}
