package adminapi

// DefaultLimit and MaxLimit bound the items of a page.
const (
	DefaultLimit = 100
	MaxLimit     = 1000
)

// Query asks for one page of a list.
type Query struct {
	// Limit is the most items to return. Zero means DefaultLimit.
	Limit int `json:"limit,omitempty"`
	// Cursor is the NextCursor of the page before, or empty for the first.
	Cursor string `json:"cursor,omitempty"`
	// Search, in a list about topics, keeps those whose names contain it, in any case.
	Search string `json:"search,omitempty"`
	// Urgent, in a list that has such an order, puts first what most needs an operator.
	Urgent bool `json:"urgent,omitempty"`
}

// Page is a part of a list. It may be short, or even empty, and still not be
// the last: a list ends only where NextCursor is empty.
type Page[T any] struct {
	Items      []T    `json:"items"`
	NextCursor string `json:"next_cursor,omitempty"`
}
