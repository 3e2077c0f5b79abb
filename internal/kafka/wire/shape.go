package wire

import (
	"bytes"
	"fmt"
	"reflect"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Shape is how one version of a request lies on the wire. With it a server can tell
// what decoding a request would cost: an entry of one byte may take hundreds.
type Shape struct {
	root     part
	flexible bool
}

// part is a field, or an element of an array.
type part struct {
	kind   partKind
	width  int    // of a number
	inner  []part // a struct's fields, or an array's one element
	simple bool   // a number, or a struct of nothing but numbers
}

type partKind int

const (
	numberPart partKind = iota
	stringPart
	bytesPart
	arrayPart
	structPart
)

// ShapeOf learns the shape of a new request at a version, by seeing which fields
// change its encoding. It fails for a version that has tagged fields of its own.
func ShapeOf(req kmsg.Request, version int16) (shape Shape, ok bool) {
	v := reflect.ValueOf(req).Elem()
	populate(v)
	req.SetVersion(version)
	p := probe{req: req, whole: req.AppendTo(nil)}
	shape = Shape{root: p.describe(v), flexible: req.IsFlexible()}
	c := counter{Reader: kbin.Reader{Src: p.whole}, flexible: shape.flexible}
	c.skip(&shape.root)
	return shape, c.Ok() && len(c.Src) == 0 && c.tags == 0
}

// Entries counts the strings and structs in the arrays of what ParseHeader has left
// over, and its tagged fields. Numbers are left out: they take little more than their bytes.
func (s Shape) Entries(rest []byte) (int, error) {
	c := counter{Reader: kbin.Reader{Src: rest}, flexible: s.flexible}
	if s.flexible {
		skipTags(&c.Reader)
	}
	c.skip(&s.root)
	if !c.Ok() {
		return 0, fmt.Errorf("%w: %w", ErrMalformed, kbin.ErrNotEnoughData)
	}
	return c.elements + c.tags, nil
}

// populate makes every field other than zero, and gives every array one element.
func populate(v reflect.Value) {
	switch kind := v.Kind(); {
	case !v.CanSet():
	case v.CanInt():
		v.SetInt(1)
	case v.CanUint():
		v.SetUint(1)
	case v.CanFloat():
		v.SetFloat(1)
	case kind == reflect.Bool:
		v.SetBool(true)
	case kind == reflect.String:
		v.SetString("x")
	case kind == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		populate(v.Elem())
	case kind == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		populate(v.Index(0))
	case kind == reflect.Array:
		populate(v.Index(0))
	case kind == reflect.Struct:
		for _, field := range v.Fields() {
			populate(field)
		}
	}
}

// probe is a populated request, and its encoding.
type probe struct {
	req   kmsg.Request
	whole []byte
}

func (p probe) describe(v reflect.Value) part {
	switch kind := v.Kind(); {
	case kind == reflect.Pointer:
		return p.describe(v.Elem())
	case kind == reflect.String:
		return part{kind: stringPart}
	case kind == reflect.Slice && v.Type().Elem().Kind() == reflect.Uint8:
		return part{kind: bytesPart}
	case kind == reflect.Slice:
		return part{kind: arrayPart, inner: []part{p.describe(v.Index(0))}}
	case kind == reflect.Struct:
		whole := part{kind: structPart, simple: true}
		for about, field := range v.Fields() {
			if field.CanSet() && about.Name != "Version" && p.encodes(field) {
				inner := p.describe(field)
				whole.inner, whole.simple = append(whole.inner, inner), whole.simple && inner.simple
			}
		}
		return whole
	default:
		return part{kind: numberPart, width: int(v.Type().Size()), simple: true}
	}
}

func (p probe) encodes(field reflect.Value) bool {
	defer field.Set(reflect.ValueOf(field.Interface()))
	field.SetZero()
	return !bytes.Equal(p.req.AppendTo(nil), p.whole)
}

// counter passes over a request without keeping any of it.
type counter struct {
	kbin.Reader
	flexible       bool
	elements, tags int
}

func (c *counter) skip(p *part) {
	switch p.kind {
	case numberPart:
		c.Span(p.width)
	case stringPart, bytesPart:
		c.Span(c.length(p.kind))
	case arrayPart:
		count := c.length(p.kind)
		if !p.inner[0].simple {
			c.elements += count
		}
		for ; count > 0 && c.Ok(); count-- {
			c.skip(&p.inner[0])
		}
	case structPart:
		for i := range p.inner {
			c.skip(&p.inner[i])
		}
		if c.flexible {
			c.tags += skipTags(&c.Reader)
		}
	}
}

// length reads null as empty.
func (c *counter) length(of partKind) int {
	switch {
	case c.flexible:
		return max(int(c.Uvarint())-1, 0)
	case of == stringPart:
		return max(int(c.Int16()), 0)
	default:
		return max(int(c.Int32()), 0)
	}
}
