package ownconfig

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/controllerd/controllerd/internal/kafka/configdef"
)

// longest keeps sums of times far from overflow.
const longest = 10 * 365 * 24 * time.Hour

// Field declares a setting, and binds it to the value that it sets.
type Field struct {
	Key     string
	Type    configdef.Type
	Default string // empty if there is none
	Set     func(text string) error
	Doc     string
}

// NewField returns a field, for declarations that read as a table.
func NewField(key string, kind configdef.Type, fallback string, set func(text string) error, doc string) Field {
	return Field{Key: key, Type: kind, Default: fallback, Set: set, Doc: doc}
}

// Keys returns fields as Kafka's config APIs know them. Those show one only where it is set.
func Keys(fields []Field) (keys []configdef.Key) {
	for _, f := range fields {
		key := configdef.Key{Name: f.Key, Type: f.Type, NoDefault: true, Doc: f.Doc}
		if f.Default != "" {
			key.Doc += " The default is `" + f.Default + "`."
		}
		keys = append(keys, key)
	}
	return keys
}

// Read sets the fields that a layer has, and reports every bad value.
func Read(fields []Field, layer configdef.Lookup) error {
	var problems []error
	for _, f := range fields {
		if text, ok := layer(f.Key); ok {
			if err := f.Set(configdef.Trim(text)); err != nil {
				problems = append(problems, fmt.Errorf("%s: %w", f.Key, err))
			}
		}
	}
	return errors.Join(problems...)
}

// Boolean sets a value from true or false.
func Boolean(to *bool) func(string) error {
	return func(text string) error {
		value, ok := configdef.ParseBool(text)
		if !ok {
			return errors.New("want true or false")
		}
		*to = value
		return nil
	}
}

// Number reads a whole number within bounds.
func Number(text string, least, most int64) (int64, error) {
	value, ok := configdef.ParseInt(text, 64)
	if !ok || value < least || value > most {
		return 0, fmt.Errorf("want a whole number from %d to %d", least, most)
	}
	return value, nil
}

// Millis sets a duration from a number of milliseconds.
func Millis(to *time.Duration, least int64) func(string) error {
	return func(text string) error {
		value, err := Number(text, least, longest.Milliseconds())
		if err == nil {
			*to = time.Duration(value) * time.Millisecond
		}
		return err
	}
}

// Count sets a number that fits 32 bits.
func Count(to *int, least int64) func(string) error {
	return func(text string) error {
		value, err := Number(text, least, math.MaxInt32)
		if err == nil {
			*to = int(value)
		}
		return err
	}
}

// Items splits a list, and leaves out what is empty.
func Items(text string) []string {
	return slices.DeleteFunc(configdef.SplitList(text), func(item string) bool { return item == "" })
}
