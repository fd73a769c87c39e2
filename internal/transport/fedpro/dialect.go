package fedpro

import (
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/rtid/rtid/internal/protocol/hlacodec"
	"github.com/rtid/rtid/internal/protocol/wire"
	"github.com/rtid/rtid/proto/exception"
	pb "github.com/rtid/rtid/proto/rtid/v1"
)

// The lines of a connect call's settings that rtid recognizes.
const (
	evolvedSetting      = "API.version=IEEE 1516-2010"
	pipelinesSetting    = "rtid.pipelines=true"
	neverResumesSetting = "rtid.resumes=false"
	reportGraceSetting  = "rtid.reportGrace=true"
)

// Dialect holds the capabilities that a client declares in its connect call.
type Dialect struct {
	// Pipelines means that the client does not wait for the reply to a send or an advance, so those replies can be batched with later frames.
	Pipelines bool
	// NeverResumes means that a disconnect ends the session.
	NeverResumes bool

	requestsGrace bool // the client accepts a grace report

	isEvolved bool // the client has the 2010 (HLA Evolved) API
	isCpp     bool // a 2010 client is assumed to be the Java one until a module shows otherwise
}

// ParseDialect reads a connect call's settings.
func ParseDialect(settings string) Dialect {
	lines := strings.Split(settings, "\n")
	return Dialect{
		Pipelines:     slices.Contains(lines, pipelinesSetting),
		NeverResumes:  slices.Contains(lines, neverResumesSetting),
		requestsGrace: slices.Contains(lines, reportGraceSetting),
		isEvolved:     slices.Contains(lines, evolvedSetting),
	}
}

// The calls that can hold modules, and the size above which the Java client compresses a module.
const (
	firstCreate        wire.Number = 6
	lastJoin           wire.Number = 18
	maxJavaModuleBytes             = 1024
)

// detectLanguage infers the language of a 2010 client from the form of its modules, because no field gives it.
func (d *Dialect) detectLanguage(number wire.Number, encoded []byte) {
	if number < firstCreate || number > lastJoin || !d.isEvolved {
		return
	}
	var call pb.Call
	if wire.ParseCall(encoded, &call) == nil { // the server reports a malformed call
		d.isCpp = d.isCpp || slices.ContainsFunc(wire.FindModules(&call), isCppModule)
	}
}

// isCppModule reports whether module has a form that the Java client never sends:
// a large uncompressed file, a file name with a directory, or a URL without a scheme.
func isCppModule(module *pb.Module) bool {
	if file := module.GetFile(); file != nil {
		return len(file.Content) > maxJavaModuleBytes || strings.ContainsAny(file.Name, `/\`)
	}
	const shortestScheme = len("ws") // one letter is a Windows drive
	return module.GetUrl() != "" && strings.Index(module.Url, ":") < shortestScheme
}

// lacksCallback reports whether the client's API has no such callback. The 2010 API has no federateResigned.
func (d *Dialect) lacksCallback(callback wire.Number) bool {
	const federateResigned = 5
	return d.isEvolved && callback == federateResigned
}

// translateCallback replaces a flush queue grant with a time advance grant for the 2010 API, which has only the latter.
func (d *Dialect) translateCallback(number wire.Number, encoded []byte) []byte {
	if number != wire.FlushGrant || !d.isEvolved {
		return encoded
	}
	var callback pb.Callback
	_ = proto.Unmarshal(encoded, &callback) // the RTI encoded the callback
	grant, _ := proto.Marshal(&pb.OfTime{Time: callback.GetFlushGrant().GetTime()})
	return appendField(nil, wire.Grant, grant)
}

var evolvedNames = map[exception.Name]exception.Name{
	exception.InconsistentFOM:                 "InconsistentFDD",
	exception.InvalidFOM:                      exception.ErrorReadingFOM,
	exception.InvalidMIM:                      exception.ErrorReadingMIM,
	exception.InvalidTransportationTypeHandle: "InvalidTransportationType",
	exception.InvalidObjectInstanceHandle:     exception.ObjectInstanceNotKnown,
	exception.Unauthorized:                    exception.ConnectionFailed,
	exception.InvalidCredentials:              exception.ConnectionFailed,
}

// translateException returns the exception name that the client expects. With the 2010 API,
// the Java client expects two names of 2025, and the C++ client does not.
func (d *Dialect) translateException(name exception.Name) exception.Name {
	if previous, renamed := evolvedNames[name]; renamed && d.isEvolved {
		name = previous
	}
	if d.isCpp && (name == exception.ErrorReadingFOM || name == exception.CouldNotOpenFOM) {
		return name[:len(name)-len("FOM")] + "FDD"
	}
	return name
}

// PasswordType is the type of credentials that hold a password.
const PasswordType = "HLAplainTextPassword"

// EncodePassword returns the credentials that hold a password, as an HLAunicodeString.
func EncodePassword(password string) *pb.Credentials {
	var data hlacodec.Writer
	data.Unicode(password)
	return &pb.Credentials{Type: PasswordType, Data: data.Bytes}
}
