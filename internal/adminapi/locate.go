package adminapi

import "github.com/twmb/franz-go/pkg/kmsg"

// Locate asks any node for the addresses of the quorum's members. Kafka's
// DescribeCluster does the like, but only for those who may alter the cluster.
var Locate = Command[None, []string]{Name: "locate", Needs: kmsg.ACLOperationDescribe}
