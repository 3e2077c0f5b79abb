package web

import (
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/controllerd/controllerd/internal/adminapi"
	"github.com/controllerd/controllerd/internal/kafka/request"
)

// params reads a request's parameters, and keeps the first fault in them.
type params struct {
	request *http.Request
	values  url.Values
	known   []string
	err     error
}

func newParams(r *http.Request) *params {
	values, err := url.ParseQuery(r.URL.RawQuery)
	p := &params{request: r, values: values}
	if err != nil {
		p.fail("The query is malformed: %v.", err)
	}
	return p
}

func (p *params) fail(format string, args ...any) {
	if p.err == nil {
		p.err = request.Refuse(kerr.InvalidRequest, format, args...)
	}
}

func (p *params) text(name string) string {
	p.known = append(p.known, name)
	if len(p.values[name]) > 1 {
		p.fail("The parameter %s is given more than once.", name)
	}
	return p.values.Get(name)
}

// number returns nil if the parameter is not given.
func (p *params) number(name string) *int32 {
	text := p.text(name)
	if text == "" {
		return nil
	}
	n, err := strconv.ParseInt(text, 10, 32)
	if err != nil {
		p.fail("The parameter %s must be a whole number, not %.40q.", name, text)
	}
	return new(int32(n))
}

func (p *params) time(name string) time.Time {
	text := p.text(name)
	t, err := time.Parse(time.RFC3339, text)
	if text != "" && err != nil {
		p.fail("The parameter %s must be a time such as 2026-03-01T03:00:00Z, not %.40q.", name, text)
	}
	return t
}

func (p *params) page() (q adminapi.Query) {
	if text := p.text("limit"); text != "" {
		var err error
		if q.Limit, err = strconv.Atoi(text); err != nil || q.Limit == 0 {
			p.fail("The limit must be from 1 to %d, not %.40q.", adminapi.MaxLimit, text)
		}
	}
	q.Cursor = p.text("cursor")
	return q
}

// searched is a page of a list that can be searched by the names of topics.
func (p *params) searched() adminapi.Query {
	q := p.page()
	q.Search = p.text("search")
	return q
}

// ordered adds the order to the query of a list that has one by urgency.
func (p *params) ordered(q adminapi.Query) adminapi.Query {
	order := p.text("order")
	if order != "" && order != "urgency" {
		p.fail("The order can only be urgency, not %.40q.", order)
	}
	q.Urgent = order != ""
	return q
}

// finish refuses the parameters that nobody asked for: a misspelt filter would
// otherwise select everything.
func (p *params) finish() error {
	takes := "none"
	if len(p.known) > 0 {
		takes = strings.Join(p.known, ", ")
	}
	for name := range p.values {
		if !slices.Contains(p.known, name) {
			p.fail("There is no parameter %.40q. This endpoint takes %s.", name, takes)
		}
	}
	return p.err
}
