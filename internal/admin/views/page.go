package views

import (
	"encoding/base64"
	"encoding/json"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/controllerd/controllerd/internal/adminapi"
	"github.com/controllerd/controllerd/internal/kafka/request"
)

const (
	// maxEffort bounds the names and partitions that one page looks at, beyond
	// those of its last item. It takes some tens of milliseconds.
	maxEffort = 200_000
)

// cursor names the item at which a list goes on. It holds the item's key, not
// its rank, so that it outlives changes to the list and suits every node.
type cursor[Key any] struct {
	List string `json:"l"`
	Key  Key    `json:"k"`
}

// pager fills one page.
type pager[Key, T any] struct {
	adminapi.Page[T]
	start         cursor[Key]
	limit, effort int
}

func newPager[Key, T any](list string, q adminapi.Query) (*pager[Key, T], error) {
	p := &pager[Key, T]{Page: adminapi.Page[T]{Items: []T{}}, limit: q.Limit}
	if q.Limit == 0 {
		p.limit = adminapi.DefaultLimit
	}
	if p.limit < 1 || p.limit > adminapi.MaxLimit {
		return nil, request.Refuse(kerr.InvalidRequest, "The limit must be from 1 to %d, not %d.", adminapi.MaxLimit, q.Limit)
	}
	if q.Cursor == "" {
		p.start.List = list
		return p, nil
	}
	text, err := base64.RawURLEncoding.DecodeString(q.Cursor)
	if err != nil || json.Unmarshal(text, &p.start) != nil || p.start.List != list {
		return nil, request.Refuse(kerr.InvalidRequest, "The cursor is not the next_cursor of a page of %s.", list)
	}
	return p, nil
}

// endsAt is called before each item is looked at. It reports whether the page
// is complete, in which case the next one starts at that item.
func (p *pager[Key, T]) endsAt(key Key) bool {
	p.effort++
	if len(p.Items) < p.limit && p.effort <= maxEffort {
		return false
	}
	text, _ := json.Marshal(cursor[Key]{p.start.List, key}) // keys are numbers, ids and names
	p.NextCursor = base64.RawURLEncoding.EncodeToString(text)
	return true
}

// add appends an item whose description looked at so many partitions.
func (p *pager[Key, T]) add(item T, partitions int) {
	p.Items = append(p.Items, item)
	p.effort += partitions
}
