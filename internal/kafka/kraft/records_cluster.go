package kraft

// MetadataVersion is the name of the feature whose values are Levels.
const MetadataVersion = "metadata.version"

// FeatureLevel finalizes a feature. Level 0 turns it off.
type FeatureLevel struct {
	Name  string
	Level int16
}

// Type implements Record.
func (*FeatureLevel) Type() Type { return TypeFeatureLevel }

func (r *FeatureLevel) walk(c *codec) {
	c.string(&r.Name)
	c.int16(&r.Level)
}

// Values of a Config's ResourceType.
const (
	ConfigTopic         int8 = 2
	ConfigBroker        int8 = 4
	ConfigClientMetrics int8 = 16
	ConfigGroup         int8 = 32
)

// Config sets or deletes one dynamic config.
type Config struct {
	ResourceType int8
	ResourceName string // empty for the default of all brokers
	Name         string
	Value        *string // nil deletes
}

// Type implements Record.
func (*Config) Type() Type { return TypeConfig }

func (r *Config) walk(c *codec) {
	c.int8(&r.ResourceType)
	c.string(&r.ResourceName)
	c.string(&r.Name)
	c.nullableString(&r.Value)
}

// QuotaEntity is one part of the name that a quota applies to.
type QuotaEntity struct {
	Type string  // "user", "client-id" or "ip"
	Name *string // nil for the default
}

func (r *QuotaEntity) walk(c *codec) {
	c.string(&r.Type)
	c.nullableString(&r.Name)
}

// ClientQuota sets or removes one quota.
type ClientQuota struct {
	Entity []QuotaEntity
	Key    string
	Value  float64
	Remove bool
}

// Type implements Record.
func (*ClientQuota) Type() Type { return TypeClientQuota }

func (r *ClientQuota) walk(c *codec) {
	structs(c, &r.Entity, (*QuotaEntity).walk)
	c.string(&r.Key)
	c.float64(&r.Value)
	c.bool(&r.Remove)
}

// ProducerIDs grants a broker a block of producer ids.
type ProducerIDs struct {
	BrokerID       int32
	BrokerEpoch    int64
	NextProducerID int64 // the first id after the block
}

// Type implements Record.
func (*ProducerIDs) Type() Type { return TypeProducerIDs }

func (r *ProducerIDs) walk(c *codec) {
	c.int32(&r.BrokerID)
	c.int64(&r.BrokerEpoch)
	c.int64(&r.NextProducerID)
}

// NoOp moves the log on, and changes nothing.
type NoOp struct{}

// Type implements Record.
func (*NoOp) Type() Type { return TypeNoOp }

func (*NoOp) walk(*codec) {}

// ZkMigrationState tells how far a migration from ZooKeeper has come.
type ZkMigrationState struct {
	State int8
}

// Type implements Record.
func (*ZkMigrationState) Type() Type { return TypeZkMigrationState }

func (r *ZkMigrationState) walk(c *codec) { c.int8(&r.State) }

// BeginTransaction hides the records that follow until EndTransaction.
type BeginTransaction struct {
	Name *string
}

// Type implements Record.
func (*BeginTransaction) Type() Type { return TypeBeginTransaction }

func (r *BeginTransaction) walk(c *codec) {
	if c.tag(0, r.Name != nil) {
		c.nullableString(&r.Name)
	}
}

// EndTransaction makes the records since BeginTransaction take effect.
type EndTransaction struct{}

// Type implements Record.
func (*EndTransaction) Type() Type { return TypeEndTransaction }

func (*EndTransaction) walk(*codec) {}

// AbortTransaction discards the records since BeginTransaction.
type AbortTransaction struct {
	Reason *string
}

// Type implements Record.
func (*AbortTransaction) Type() Type { return TypeAbortTransaction }

func (r *AbortTransaction) walk(c *codec) {
	if c.tag(0, r.Reason != nil) {
		c.nullableString(&r.Reason)
	}
}
