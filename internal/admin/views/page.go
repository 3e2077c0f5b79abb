package views

import (
	"encoding/base64"
	"encoding/json"
	"iter"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/controllerd/controllerd/internal/adminapi"
	"github.com/controllerd/controllerd/internal/kafka/request"
)

const (
	// maxEffort bounds the names and partitions that one page looks at, beyond
	// those of its last item. It takes some tens of milliseconds.
	maxEffort = 200_000
	// maxNameLength is that of a topic's name in Kafka.
	maxNameLength = 249
)

// cursor names the item at which a list goes on. It holds the item's key, not
// its position, so that it outlives changes to the list and suits every node.
type cursor[Key any] struct {
	List string `json:"l"`
	Rank uint8  `json:"r,omitempty"` // of urgency, in that order
	Key  Key    `json:"k"`
}

// pager fills one page.
type pager[Key, T any] struct {
	adminapi.Page[T]
	start         cursor[Key]
	limit, effort int
	search        string
	urgent        bool
}

func newPager[Key, T any](list string, q adminapi.Query) (*pager[Key, T], error) {
	p := &pager[Key, T]{Page: adminapi.Page[T]{Items: []T{}}, limit: q.Limit, search: q.Search, urgent: q.Urgent}
	if q.Limit == 0 {
		p.limit = adminapi.DefaultLimit
	}
	if p.limit < 1 || p.limit > adminapi.MaxLimit {
		return nil, request.Refuse(kerr.InvalidRequest, "The limit must be from 1 to %d, not %d.", adminapi.MaxLimit, q.Limit)
	}
	if len(q.Search) > maxNameLength {
		return nil, request.Refuse(kerr.InvalidRequest, "The search is longer than a topic's name can be, %d characters.", maxNameLength)
	}
	if q.Urgent {
		list += " by urgency"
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

// passes yields the key from which to walk the list: once, or by urgency once for each
// rank, of which 0 is the most urgent. No index is kept for that, so the writer pays
// nothing. occupied says which ranks may have items, and the others cost nothing.
func (p *pager[Key, T]) passes(occupied ...bool) iter.Seq[Key] {
	return func(yield func(Key) bool) {
		if !p.urgent {
			yield(p.start.Key)
			return
		}
		for int(p.start.Rank) < len(occupied) && p.NextCursor == "" {
			if occupied[p.start.Rank] && !yield(p.start.Key) {
				return
			}
			p.start = cursor[Key]{List: p.start.List, Rank: p.start.Rank + 1}
		}
	}
}

// takes reports whether an item of a rank belongs to this pass.
func (p *pager[Key, T]) takes(rank int) bool { return !p.urgent || rank == int(p.start.Rank) }

// finds reports whether a topic's name is one that is searched for.
func (p *pager[Key, T]) finds(name string) bool { return contains(name, p.search) }

func contains(name, search string) bool {
	return search == "" || strings.Contains(strings.ToLower(name), strings.ToLower(search))
}

// endsAt is called before each item is looked at. It reports whether the page
// is complete, in which case the next one starts at that item.
func (p *pager[Key, T]) endsAt(key Key) bool {
	p.effort++
	if len(p.Items) < p.limit && p.effort <= maxEffort {
		return false
	}
	text, _ := json.Marshal(cursor[Key]{p.start.List, p.start.Rank, key}) // keys are numbers, ids and names
	p.NextCursor = base64.RawURLEncoding.EncodeToString(text)
	return true
}

// add appends an item whose description looked at so many partitions.
func (p *pager[Key, T]) add(item T, partitions int) {
	p.Items = append(p.Items, item)
	p.effort += partitions
}
