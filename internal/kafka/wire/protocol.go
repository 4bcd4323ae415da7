package wire

// The names that kassign knows.
const (
	RangeName             = "range"
	RoundRobinName        = "roundrobin"
	StickyName            = "sticky"
	CooperativeStickyName = "cooperative-sticky"
	BalanceAwareName      = "balance-aware-sticky"
	LoadAwareName         = "load-aware-sticky"
)

// RebalanceMode is how members transfer partitions.
type RebalanceMode uint8

const (
	// ModeAny leaves the choice to each member.
	ModeAny RebalanceMode = iota
	// ModeEager members revoke all their partitions before each rebalance.
	ModeEager
	// ModeCooperative members keep consuming the partitions that stay.
	ModeCooperative
)

// UserDataFormat is the format of a subscription's user data.
type UserDataFormat uint8

const (
	// FormatMemberMetadata is a MemberMetadata.
	FormatMemberMetadata UserDataFormat = iota
	// FormatOpaque is user data that other clients do not read. Members claim nothing,
	// and may send a MemberMetadata.
	FormatOpaque
	// FormatLastAssignment is the member's last assignment and its generation.
	FormatLastAssignment
	// FormatGeneration is the member's generation.
	FormatGeneration
)

// Protocol describes one name.
type Protocol struct {
	Name string
	// Standard is set if other Kafka clients offer the name, so that any of them
	// may lead the group.
	Standard       bool
	Mode           RebalanceMode
	UserDataFormat UserDataFormat
	// CoPartitions is set if every leader gives the same partition numbers of equally
	// large topics to the same member.
	CoPartitions bool
}

var standardProtocols = [...]Protocol{
	{Name: RangeName, Standard: true, Mode: ModeEager, UserDataFormat: FormatOpaque, CoPartitions: true},
	{Name: RoundRobinName, Standard: true, Mode: ModeEager, UserDataFormat: FormatOpaque},
	{Name: StickyName, Standard: true, Mode: ModeEager, UserDataFormat: FormatLastAssignment},
	{Name: CooperativeStickyName, Standard: true, Mode: ModeCooperative, UserDataFormat: FormatGeneration},
}

// FindProtocolByName assumes that only kassign members offer a non-standard name.
func FindProtocolByName(name string) Protocol {
	for _, p := range standardProtocols {
		if p.Name == name {
			return p
		}
	}
	return Protocol{Name: name}
}
