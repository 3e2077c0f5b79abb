package settings

import (
	"strings"

	"github.com/controllerd/controllerd/internal/kafka/configdef"
)

// Extension names the settings that are read only at start-up, so that none is accepted as a cluster default and then ignored.
func Extension() (extension configdef.Extension) {
	for _, s := range new(draft).table().settings() {
		forBrokers := strings.HasPrefix(s.name, "max.connection") // they change these at run time
		if !s.unused && !forBrokers && !strings.HasSuffix(s.name, "*") {
			extension.StaticKeys = append(extension.StaticKeys, s.name)
		}
	}
	return extension
}
