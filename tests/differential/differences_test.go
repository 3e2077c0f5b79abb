//go:build kafka

package differential

import (
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	compatibilityPage = "../../docs/compatibility.md"
	migrationPage     = "../../docs/migration.md"
)

// everywhere holds the intended differences that may show on any line, each
// with the facts that it accounts for. The others are marked in the scripts.
var everywhere = map[string]*regexp.Regexp{
	"kraft-version": regexp.MustCompile(`^\+ reply FinalizedFeatures Name="kraft.version" MaxVersionLevel=1 MinVersionLevel=1$`),
	"raft-apis":     regexp.MustCompile(`^- reply ApiKeys ApiKey=(52|53|54|70|82) `),
	"no-op-records": regexp.MustCompile(`^- wrote (FeatureLevel|BrokerRegistrationChange) v0$`), // the metadata is still compared
	"dead-apis":     regexp.MustCompile(`^- reply ApiKeys ApiKey=(41|50) `),
	"old-fetch":     regexp.MustCompile(`^(- reply ApiKeys ApiKey=1 MinVersion=4|\+ reply ApiKeys ApiKey=1 MinVersion=12) MaxVersion=18$`),
	"old-requests": regexp.MustCompile(`^(- reply ApiKeys ApiKey=(19|20|3[0189]|40) MinVersion=[12]|` +
		`\+ reply ApiKeys ApiKey=(19|20|3[0189]|40)( MinVersion=0)?) MaxVersion=\d$`),
	"old-levels": regexp.MustCompile(`^(- reply SupportedFeatures Name="metadata.version" MinVersion=7|` +
		`\+ reply SupportedFeatures Name="metadata.version" MinVersion=21) MaxVersion=33$`),
}

// excuse returns the differences that are not intended everywhere.
func (p *pair) excuse(differences facts) facts {
	if differences.mention("- wrote ClearELR") {
		// The metadata is still compared, epochs and all.
		p.fired["clear-elr"] = true
		differences = slices.DeleteFunc(differences, func(fact string) bool {
			return fact == "- wrote ClearELR v0" || fact == "+ wrote PartitionChange v2"
		})
	}
	return slices.DeleteFunc(differences, func(fact string) bool {
		for name, pattern := range everywhere {
			if pattern.MatchString(fact) {
				p.fired[name] = true
				return true
			}
		}
		return false
	})
}

// level takes from a response what two controllers can never have in common.
func (p *pair) level(resp kmsg.Response) kmsg.Response {
	if quorum, ok := resp.(*kmsg.DescribeQuorumResponse); ok {
		for _, topic := range quorum.Topics {
			for i := range topic.Partitions {
				topic.Partitions[i].LeaderEpoch = min(topic.Partitions[i].LeaderEpoch, 1)
			}
		}
	}
	return resp
}

// tableRows returns the cells of the table under a heading of a page.
func tableRows(page, heading string) (rows [][]string) {
	_, section, _ := strings.Cut(string(must(os.ReadFile(page))), "\n## "+heading+"\n")
	section, _, _ = strings.Cut(section, "\n## ")
	for row := range strings.Lines(section) {
		if strings.HasPrefix(row, "| `") {
			rows = append(rows, strings.Split(strings.Trim(strings.ReplaceAll(row, "`", ""), "| \n"), " | "))
		}
	}
	return rows
}

func listedDifferences(page, heading string) (names facts) {
	for _, row := range tableRows(page, heading) {
		names = append(names, row[0])
	}
	return names
}

// checkDifferences fails unless the page lists just the differences that showed.
func (p *pair) checkDifferences(t *testing.T) {
	listed := listedDifferences(compatibilityPage, "Differences from KRaft")
	if drift := contrast(listed, slices.Collect(maps.Keys(p.fired))); len(drift) > 0 {
		t.Errorf("differences that are only listed (-), or only seen (+):%s", drift)
	}
	for name := range everywhere {
		if !p.fired[name] {
			t.Errorf("the exception %s never applied", name)
		}
	}
}

// checkAPIs fails unless the page lists just the APIs that are served, and every
// version of those that it calls compared was sent by every route.
func (p *pair) checkAPIs(t *testing.T) {
	var listed, served facts
	compared := map[string]string{}
	for _, row := range tableRows(compatibilityPage, "APIs") {
		listed, compared[row[0]] = append(listed, row[0]+" "+row[1]), row[2]
	}
	for _, api := range p.ours.conn.Served().ApiKeys {
		name := kmsg.NameForKey(api.ApiKey)
		served = append(served, fmt.Sprintf("%s %d-%d", name, api.MinVersion, api.MaxVersion))
		for version := max(api.MinVersion, p.theirs.served[api.ApiKey].MinVersion); version <= api.MaxVersion; version++ {
			for route, forwarded := range map[string]bool{"bare": false, "forwarded": true} {
				if strings.Contains(compared[name], route) && !p.sent[sending{api.ApiKey, version, forwarded}] {
					t.Errorf("%s v%d was never sent %s", name, version, route)
				}
			}
		}
	}
	if drift := contrast(listed, served); len(drift) > 0 {
		t.Errorf("APIs that are only listed (-), or only served (+):%s", drift)
	}
}
