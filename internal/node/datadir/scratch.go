package datadir

import (
	"errors"
	"os"
)

// Scratch returns an empty file with no name, which is gone once it is closed.
func (d *Dir) Scratch() (*os.File, error) {
	file, err := os.CreateTemp(d.ScratchDir(), "")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}
