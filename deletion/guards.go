package deletion

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/controllerd/controllerd/internal/kafka/configdef"
	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/rules/ownconfig"
)

// The keys of the guards. A topic may have the first two.
const (
	GraceKey           = "delete.topic.grace.ms"
	ProtectedKey       = "delete.topic.protected"
	PatternsKey        = "delete.topic.protected.patterns"
	transactionWaitKey = "delete.topic.transaction.wait.ms"
)

// Guards are the settings that prevent a deletion, or let it be taken back. The
// zero value has nothing in its file.
type Guards struct {
	group *ownconfig.Group[clusterGuards]
}

type clusterGuards struct {
	grace, transactionWait time.Duration
	patterns               ownconfig.Patterns
}

var declaration = ownconfig.Declaration[clusterGuards]{Prefix: "delete.topic.", Fields: func(g *clusterGuards) []ownconfig.Field {
	return []ownconfig.Field{
		{Key: GraceKey, Type: configdef.Long, Default: "0", Set: ownconfig.Millis(&g.grace, 0),
			Doc: "How long a deleted topic stays offline, and can be undeleted, before it is removed."},
		{Key: transactionWaitKey, Type: configdef.Long, Default: "75000", Set: ownconfig.Millis(&g.transactionWait, 0),
			Doc: "How long such a topic stays online, at most, so that its open transactions can end."},
		{Key: PatternsKey, Type: configdef.List, Set: g.patterns.Set, Doc: "Patterns of the names of topics that cannot be deleted."},
	}
}}

var unconfigured, _ = declaration.With(nil) // the defaults are valid

// NewGuards reads and checks a node's properties.
func NewGuards(properties map[string]string) (Guards, error) {
	group, err := declaration.With(properties)
	return Guards{group}, err
}

// Extension makes the keys known on topics and as cluster defaults.
func (g Guards) Extension() configdef.Extension {
	return cmp.Or(g.group, unconfigured).Extension(func() []ownconfig.Field { return new(topicGuards).fields() })
}

// topicGuards are those that apply to one topic.
type topicGuards struct {
	clusterGuards
	protected bool
}

func (g *topicGuards) fields() []ownconfig.Field {
	return []ownconfig.Field{
		{Key: GraceKey, Type: configdef.Long, Set: ownconfig.Millis(&g.grace, 0)},
		{Key: ProtectedKey, Type: configdef.Boolean, Set: ownconfig.Boolean(&g.protected)},
	}
}

func (g Guards) of(s *metadata.State, t *metadata.Topic) (topicGuards, error) {
	cluster, err := cmp.Or(g.group, unconfigured).At(s)
	if err != nil || len(t.Config) == 0 {
		return topicGuards{clusterGuards: *cluster}, err
	}
	own := topicGuards{clusterGuards: *cluster}
	err = ownconfig.Read(own.fields(), t.Config.Get)
	return own, err
}

// Protection says why a topic cannot be deleted, or is empty if nothing protects it.
// Guards that cannot be read protect every topic.
func (g Guards) Protection(s *metadata.State, t *metadata.Topic) string {
	own, err := g.of(s, t)
	if err != nil {
		return "its guards are in error: " + strings.ReplaceAll(err.Error(), "\n", "; ")
	}
	if pattern, found := own.patterns.Match(t.Name); found {
		return fmt.Sprintf("its name matches %s in %s", pattern, PatternsKey)
	}
	if own.protected {
		return "it has " + ProtectedKey + "=true"
	}
	return ""
}

// Grace returns the grace that a topic would get if it were deleted.
func (g Guards) Grace(s *metadata.State, t *metadata.Topic) time.Duration {
	own, _ := g.of(s, t) // if they are in error, it is not deleted
	return own.grace
}

// ChangePatterns adds to the patterns in force, or removes from them, and makes the result the cluster's
// default. Starting from those in force keeps a first pattern from hiding the ones in the node's file.
func (g Guards) ChangePatterns(d *metadata.Draft, patterns []string, remove bool) ([]string, error) {
	if err := ownconfig.Allow(d.Format, PatternsKey); err != nil {
		return nil, err
	}
	cluster, _ := cmp.Or(g.group, unconfigured).At(&d.State) // patterns that cannot be read are replaced
	list := cluster.patterns.Texts()
	for _, pattern := range ownconfig.Items(strings.Join(patterns, ",")) {
		switch i := slices.Index(list, pattern); {
		case remove && i < 0:
			return nil, request.Refuse(kerr.InvalidRequest, "%.200q is not among the patterns, which are %q.", pattern, list)
		case remove:
			list = slices.Delete(list, i, i+1)
		case i < 0:
			list = append(list, pattern)
		}
	}
	value := strings.Join(list, ",")
	if err := new(ownconfig.Patterns).Set(value); err != nil {
		return nil, request.Refuse(kerr.InvalidConfig, "%.500v.", err)
	}
	var change metadata.Change
	err := change.Add(&kraft.Config{ResourceType: int8(metadata.ClusterDefault.Type), Name: PatternsKey, Value: &value})
	change.Write(d)
	return list, err
}
