package request

import (
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
)

const maxNameLength = 249 // leaves room in a directory's name for the partition

// CheckTopicName refuses a name that no topic can have.
func CheckTopicName(name string) error {
	if name == "" || name == "." || name == ".." || len(name) > maxNameLength || strings.ContainsFunc(name, illegalInName) {
		return Refuse(kerr.InvalidTopicException,
			"A topic's name must be 1 to %d ASCII letters, digits, '.', '_' and '-', and neither \".\" nor \"..\".", maxNameLength)
	}
	return nil
}

func illegalInName(c rune) bool {
	return (c < 'a' || c > 'z') && (c < 'A' || c > 'Z') && (c < '0' || c > '9') && c != '.' && c != '_' && c != '-'
}
