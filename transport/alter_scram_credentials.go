package transport

import (
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/rules/core"
	"github.com/controllerd/controllerd/internal/rules/security"
)

func alterScramCredentials() api {
	return define(terms{needs: kmsg.ACLOperationAlter, forwarded: true, audited: true}, serveAlterScramCredentials,
		func(req *kmsg.AlterUserSCRAMCredentialsRequest, resp *kmsg.AlterUserSCRAMCredentialsResponse, err error) {
			var users []string
			for _, ask := range req.Deletions {
				users = append(users, ask.Name)
			}
			for _, ask := range req.Upsertions {
				users = append(users, ask.Name)
			}
			slices.Sort(users)
			code, message := request.Outcome(err)
			for _, user := range slices.Compact(users) {
				resp.Results = append(resp.Results, kmsg.AlterUserSCRAMCredentialsResponseResult{User: user, ErrorCode: code, ErrorMessage: message})
			}
		})
}

func serveAlterScramCredentials(c *call, req *kmsg.AlterUserSCRAMCredentialsRequest, resp *kmsg.AlterUserSCRAMCredentialsResponse) error {
	decide := security.AlterScram(req, resp)
	if err := c.submit(func(_ *core.Core, d *metadata.Draft) bool { return decide(d) }); err != nil {
		return err
	}
	for _, result := range resp.Results {
		c.audit(fmt.Sprintf("user %.300s", result.User), result.ErrorCode)
	}
	return nil
}
