package cli

import (
	"errors"
	"math"
	"strconv"
	"strings"
)

// Bytes is a number of bytes, as a flag takes it and people read it.
type Bytes int64

var byteUnits = []struct {
	name string
	size Bytes
}{{"GiB", 1 << 30}, {"MiB", 1 << 20}, {"KiB", 1 << 10}, {"B", 1}}

// String uses the largest unit that loses nothing.
func (b Bytes) String() string {
	for _, unit := range byteUnits {
		if b != 0 && b%unit.size == 0 {
			return strconv.FormatInt(int64(b/unit.size), 10) + unit.name
		}
	}
	return "0"
}

// Rounded uses the largest unit that it fills, with one decimal.
func (b Bytes) Rounded() string {
	for _, unit := range byteUnits {
		if unit.size > 1 && b >= unit.size {
			return strconv.FormatFloat(float64(b)/float64(unit.size), 'f', 1, 64) + unit.name
		}
	}
	return strconv.FormatInt(int64(b), 10) + "B"
}

// Set implements pflag.Value.
func (b *Bytes) Set(text string) error {
	size := Bytes(1)
	for _, unit := range byteUnits {
		if number, ok := strings.CutSuffix(text, unit.name); ok {
			text, size = number, unit.size
			break
		}
	}
	n, err := strconv.ParseUint(text, 10, 63)
	if err != nil || Bytes(n) > math.MaxInt64/size {
		return errors.New("want a whole number of bytes, KiB, MiB or GiB, such as 50MiB")
	}
	*b = Bytes(n) * size
	return nil
}

// Type implements pflag.Value.
func (*Bytes) Type() string { return "bytes" }
