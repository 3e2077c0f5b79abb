package adminapi

import "github.com/twmb/franz-go/pkg/kmsg"

// CheckStores asks a controller whether it could work with other TLS stores, and
// changes nothing. The leader sends it before it accepts such a dynamic config.
var CheckStores = Command[StoreChange, None]{Name: "check-stores", Needs: kmsg.ACLOperationAlterConfigs}

// StoreChange is a controller's dynamic configs of TLS stores, as a request would leave them.
type StoreChange struct {
	Kept map[string]string `json:"kept"`
	Set  map[string]string `json:"set"`
}
