package adminapi

import "github.com/twmb/franz-go/pkg/kmsg"

// ViolationsCommand lists the topics that break the topic policy. It shows values of their configs.
var ViolationsCommand = Command[Query, Violations]{Name: "view.violations", Needs: kmsg.ACLOperationDescribeConfigs}

// Violations is a page of the rules that existing topics break, by the topic's name.
type Violations struct {
	Mode string `json:"mode"` // enforce, warn, or none if the policy has no rule
	Page[Violation]
}

// Violation is one rule that one topic breaks.
type Violation struct {
	Topic   string `json:"topic"`
	Creator string `json:"creator,omitempty"`
	Rule    string `json:"rule"`
	Found   string `json:"found"`
}
