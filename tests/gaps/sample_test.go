//go:build kafka

package gaps

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/controllerd/controllerd/internal/kafka/kraft"
)

// sample is a record that is encoded from its schema alone. It has every field
// that is not tagged, and no two hold the same value. Fields are named by paths
// such as "EndPoints.Port".
type sample struct {
	schema
	id      kraft.Type
	version int16

	tagged  string // the one tagged field that is set
	omitted string // a field that is left out
	null    string // a field that is null
}

// survives reports whether we read the record and write it again unchanged, which a field that we skip would not.
func (s sample) survives() bool {
	e := encoder{sample: s}
	data := append(binary.AppendUvarint(nil, uint64(s.id)), byte(s.version))
	data = append(data, e.structure("", s.Fields)...)
	record, err := kraft.Unmarshal(data)
	if err != nil {
		return false
	}
	again, err := new(kraft.Marshaler).MarshalAt(record, s.version)
	return err == nil && bytes.Equal(again, data)
}

// paths lists the fields of the sample's version that pass a test, nested ones too.
func (s sample) paths(wanted func(field) bool) []string { return s.pathsIn("", s.Fields, wanted) }

func (s sample) pathsIn(prefix string, fields []field, wanted func(field) bool) (paths []string) {
	for _, f := range fields {
		if !f.Versions.has(s.version) {
			continue
		}
		if wanted(f) {
			paths = append(paths, prefix+f.Name)
		}
		paths = append(paths, s.pathsIn(prefix+f.Name+".", s.members(f), wanted)...)
	}
	return paths
}

func (s sample) isTagged(f field) bool { return f.TaggedVersions.has(s.version) }

// members returns the fields of a struct, or of each struct in a list.
func (s sample) members(f field) []field {
	for _, common := range s.CommonStructs {
		if common.Name == strings.TrimPrefix(f.Type, "[]") {
			return common.Fields
		}
	}
	return f.Fields
}

// encoder writes Kafka's flexible encoding (KIP-482), which every record has.
type encoder struct {
	sample
	last byte // fills the value before
}

var widths = map[string]int{"int8": 1, "int16": 2, "uint16": 2, "int32": 4, "uint32": 4, "int64": 8, "float64": 8, "uuid": 16}

func (e *encoder) structure(prefix string, fields []field) (data []byte) {
	tags := []byte{0}
	for _, f := range fields {
		path := prefix + f.Name
		switch {
		case !f.Versions.has(e.version) || path == e.omitted:
		case path == e.null:
			data = append(data, 0)
		case !e.isTagged(f):
			data = append(data, e.value(path, f)...)
		case strings.HasPrefix(e.tagged+".", path+"."):
			value := e.value(path, f)
			tags = binary.AppendUvarint([]byte{1}, uint64(f.Tag))
			tags = append(binary.AppendUvarint(tags, uint64(len(value))), value...)
		}
	}
	return append(data, tags...)
}

func (e *encoder) value(path string, f field) []byte {
	if item, isList := strings.CutPrefix(f.Type, "[]"); isList {
		f.Type = item
		return slices.Concat([]byte{3}, e.value(path, f), e.value(path, f))
	}
	e.last = e.last%100 + 1
	switch {
	case f.Type == "bool":
		return []byte{1}
	case f.Type == "string" || f.Type == "bytes":
		return []byte{3, e.last, e.last}
	case widths[f.Type] > 0:
		return bytes.Repeat([]byte{e.last}, widths[f.Type])
	}
	return e.structure(path+".", e.members(f))
}
