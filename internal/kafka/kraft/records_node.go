package kraft

import "github.com/controllerd/controllerd/internal/kafka/uuid"

// Endpoint is a listener of a broker or controller.
type Endpoint struct {
	Name             string
	Host             string
	Port             uint16
	SecurityProtocol int16
}

func (r *Endpoint) walk(c *codec) {
	c.string(&r.Name)
	c.string(&r.Host)
	c.uint16(&r.Port)
	c.int16(&r.SecurityProtocol)
}

// Feature is the range of levels that a node supports for a feature.
type Feature struct {
	Name       string
	MinVersion int16
	MaxVersion int16
}

func (r *Feature) walk(c *codec) {
	c.string(&r.Name)
	c.int16(&r.MinVersion)
	c.int16(&r.MaxVersion)
}

// RegisterBroker adds a broker, or replaces its registration.
type RegisterBroker struct {
	BrokerID             int32
	IsMigratingZkBroker  bool
	IncarnationID        uuid.UUID
	BrokerEpoch          int64
	Endpoints            []Endpoint
	Features             []Feature
	Rack                 *string
	Fenced               bool
	InControlledShutdown bool
	LogDirs              []uuid.UUID
	CordonedLogDirs      []uuid.UUID // nil until the broker has reported them
}

// Type implements Record.
func (*RegisterBroker) Type() Type { return TypeRegisterBroker }

func (r *RegisterBroker) walk(c *codec) {
	c.int32(&r.BrokerID)
	if c.version >= 2 {
		c.bool(&r.IsMigratingZkBroker)
	}
	c.uuid(&r.IncarnationID)
	c.int64(&r.BrokerEpoch)
	structs(c, &r.Endpoints, (*Endpoint).walk)
	structs(c, &r.Features, (*Feature).walk)
	c.nullableString(&r.Rack)
	c.bool(&r.Fenced)
	if c.version >= 1 {
		c.bool(&r.InControlledShutdown)
	}
	if c.version >= 3 && c.tag(0, len(r.LogDirs) > 0) {
		c.uuids(&r.LogDirs)
	}
	if c.version >= 4 {
		c.taggedUUIDs(1, &r.CordonedLogDirs)
	}
}

// UnregisterBroker removes a broker.
type UnregisterBroker struct {
	BrokerID    int32
	BrokerEpoch int64
}

// Type implements Record.
func (*UnregisterBroker) Type() Type { return TypeUnregisterBroker }

func (r *UnregisterBroker) walk(c *codec) {
	c.int32(&r.BrokerID)
	c.int64(&r.BrokerEpoch)
}

// Values of a BrokerRegistrationChange's fields. Zero leaves a field alone.
const (
	Fence                   int8 = 1
	Unfence                 int8 = -1
	EnterControlledShutdown int8 = 1
)

// BrokerRegistrationChange changes some fields of a registration.
type BrokerRegistrationChange struct {
	BrokerID             int32
	BrokerEpoch          int64
	Fenced               int8        // Fence, Unfence or 0
	InControlledShutdown int8        // EnterControlledShutdown or 0
	LogDirs              []uuid.UUID // those still online, or none for no change
	CordonedLogDirs      []uuid.UUID // nil for no change, empty for none
}

// Type implements Record.
func (*BrokerRegistrationChange) Type() Type { return TypeBrokerRegistrationChange }

func (r *BrokerRegistrationChange) walk(c *codec) {
	c.int32(&r.BrokerID)
	c.int64(&r.BrokerEpoch)
	if c.tag(0, r.Fenced != 0) {
		c.int8(&r.Fenced)
	}
	if c.version >= 1 && c.tag(1, r.InControlledShutdown != 0) {
		c.int8(&r.InControlledShutdown)
	}
	if c.version >= 2 && c.tag(2, len(r.LogDirs) > 0) {
		c.uuids(&r.LogDirs)
	}
	if c.version >= 3 {
		c.taggedUUIDs(3, &r.CordonedLogDirs)
	}
}

func (r *BrokerRegistrationChange) lowestVersion(level Level) int16 {
	switch {
	case r.CordonedLogDirs != nil && level >= LevelCordonedDirs:
		return 3
	case len(r.LogDirs) > 0:
		return 2
	case r.InControlledShutdown != 0:
		return 1
	default:
		return 0
	}
}

// FenceBroker is how early KRaft releases fenced a broker.
type FenceBroker struct {
	BrokerID    int32
	BrokerEpoch int64
}

// Type implements Record.
func (*FenceBroker) Type() Type { return TypeFenceBroker }

func (r *FenceBroker) walk(c *codec) {
	c.int32(&r.BrokerID)
	c.int64(&r.BrokerEpoch)
}

// UnfenceBroker is how early KRaft releases unfenced a broker.
type UnfenceBroker struct {
	BrokerID    int32
	BrokerEpoch int64
}

// Type implements Record.
func (*UnfenceBroker) Type() Type { return TypeUnfenceBroker }

func (r *UnfenceBroker) walk(c *codec) {
	c.int32(&r.BrokerID)
	c.int64(&r.BrokerEpoch)
}

// RegisterController adds a controller, or replaces its registration.
type RegisterController struct {
	ControllerID     int32
	IncarnationID    uuid.UUID
	ZkMigrationReady bool
	Endpoints        []Endpoint
	Features         []Feature
}

// Type implements Record.
func (*RegisterController) Type() Type { return TypeRegisterController }

func (r *RegisterController) walk(c *codec) {
	c.int32(&r.ControllerID)
	c.uuid(&r.IncarnationID)
	c.bool(&r.ZkMigrationReady)
	structs(c, &r.Endpoints, (*Endpoint).walk)
	structs(c, &r.Features, (*Feature).walk)
}

// UnregisterController removes a controller's registration.
type UnregisterController struct {
	ControllerID int32
}

// Type implements Record.
func (*UnregisterController) Type() Type { return TypeUnregisterController }

func (r *UnregisterController) walk(c *codec) { c.int32(&r.ControllerID) }
