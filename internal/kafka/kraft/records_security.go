package kraft

import "github.com/controllerd/controllerd/internal/kafka/uuid"

// AccessControlEntry adds an ACL. Its codes are those of the CreateAcls request.
type AccessControlEntry struct {
	ID             uuid.UUID
	ResourceType   int8
	ResourceName   string
	PatternType    int8
	Principal      string
	Host           string
	Operation      int8
	PermissionType int8
}

// Type implements Record.
func (*AccessControlEntry) Type() Type { return TypeAccessControlEntry }

func (r *AccessControlEntry) walk(c *codec) {
	c.uuid(&r.ID)
	c.int8(&r.ResourceType)
	c.string(&r.ResourceName)
	c.int8(&r.PatternType)
	c.string(&r.Principal)
	c.string(&r.Host)
	c.int8(&r.Operation)
	c.int8(&r.PermissionType)
}

// RemoveAccessControlEntry removes an ACL.
type RemoveAccessControlEntry struct {
	ID uuid.UUID
}

// Type implements Record.
func (*RemoveAccessControlEntry) Type() Type { return TypeRemoveAccessControlEntry }

func (r *RemoveAccessControlEntry) walk(c *codec) { c.uuid(&r.ID) }

// Values of a SCRAM credential's Mechanism.
const (
	ScramSHA256 int8 = 1
	ScramSHA512 int8 = 2
)

// UserScramCredential sets a user's credential for one mechanism.
type UserScramCredential struct {
	Name       string
	Mechanism  int8
	Salt       []byte
	StoredKey  []byte
	ServerKey  []byte
	Iterations int32
}

// Type implements Record.
func (*UserScramCredential) Type() Type { return TypeUserScramCredential }

func (r *UserScramCredential) walk(c *codec) {
	c.string(&r.Name)
	c.int8(&r.Mechanism)
	c.bytes(&r.Salt)
	c.bytes(&r.StoredKey)
	c.bytes(&r.ServerKey)
	c.int32(&r.Iterations)
}

// RemoveUserScramCredential removes a user's credential for one mechanism.
type RemoveUserScramCredential struct {
	Name      string
	Mechanism int8
}

// Type implements Record.
func (*RemoveUserScramCredential) Type() Type { return TypeRemoveUserScramCredential }

func (r *RemoveUserScramCredential) walk(c *codec) {
	c.string(&r.Name)
	c.int8(&r.Mechanism)
}

// DelegationToken creates or renews a token. Times are in Unix milliseconds.
type DelegationToken struct {
	Owner               string
	Requester           string
	Renewers            []string
	IssueTimestamp      int64
	MaxTimestamp        int64
	ExpirationTimestamp int64
	TokenID             string
}

// Type implements Record.
func (*DelegationToken) Type() Type { return TypeDelegationToken }

func (r *DelegationToken) walk(c *codec) {
	c.string(&r.Owner)
	c.string(&r.Requester)
	c.strings(&r.Renewers)
	c.int64(&r.IssueTimestamp)
	c.int64(&r.MaxTimestamp)
	c.int64(&r.ExpirationTimestamp)
	c.string(&r.TokenID)
}

// RemoveDelegationToken removes a token.
type RemoveDelegationToken struct {
	TokenID string
}

// Type implements Record.
func (*RemoveDelegationToken) Type() Type { return TypeRemoveDelegationToken }

func (r *RemoveDelegationToken) walk(c *codec) { c.string(&r.TokenID) }
