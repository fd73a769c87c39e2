package inspect

import (
	"slices"

	adminpb "github.com/rtid/rtid/proto/rtid/admin/v1"
	"github.com/rtid/rtid/rti/fom"
)

// Users holds who publishes and who subscribes to each class.
type Users map[classKey]classUsers

type classKey struct {
	handle        fom.Handle
	isObjectClass bool
}

type classUsers struct{ publishers, subscribers []string }

// Note adds one federate's use of a class.
func (u Users) Note(federate string, class fom.Handle, isObjectClass, publishes, subscribes bool) {
	known := u[classKey{class, isObjectClass}]
	if publishes {
		known.publishers = append(known.publishers, federate)
	}
	if subscribes {
		known.subscribers = append(known.subscribers, federate)
	}
	u[classKey{class, isObjectClass}] = known
}

// Model describes m for a browser.
func Model(m *fom.Model, u Users) *adminpb.Model {
	model := &adminpb.Model{}
	for c := range m.ObjectClasses() {
		model.ObjectClasses = append(model.ObjectClasses, describeObjectClass(c, u[classKey{c.Handle, true}]))
	}
	for c := range m.InteractionClasses() {
		model.InteractionClasses = append(model.InteractionClasses, describeInteractionClass(c, u[classKey{c.Handle, false}]))
	}
	for _, t := range m.DataTypes() {
		model.DataTypes = append(model.DataTypes, describeDataType(&t))
	}
	return model
}

func describeObjectClass(c *fom.ObjectClass, u classUsers) *adminpb.Class {
	if c.Parent == nil {
		return describeClass(c.Name, "", c.About, c.Attributes(), u)
	}
	declaredFields := slices.DeleteFunc(c.Attributes(), func(m *fom.Member) bool { return c.Parent.AttributeAt(m.Handle) != nil })
	return describeClass(c.Name, c.Parent.Name, c.About, declaredFields, u)
}

func describeInteractionClass(c *fom.InteractionClass, u classUsers) *adminpb.Class {
	parent, declaredFields := "", c.Parameters()
	if c.Parent != nil {
		parent, declaredFields = c.Parent.Name, slices.DeleteFunc(declaredFields, func(m *fom.Member) bool { return c.Parent.ParameterAt(m.Handle) != nil })
	}
	described := describeClass(c.Name, parent, c.About, declaredFields, u)
	described.TimestampOrder, described.BestEffort = c.TimestampOrder, c.BestEffort
	return described
}

func describeClass(name, parent string, about fom.About, fields []*fom.Member, u classUsers) *adminpb.Class {
	c := &adminpb.Class{
		Name: name, Parent: parent, Semantics: about.Semantics, Declared: about.Declared,
		Publishers: slices.Sorted(slices.Values(u.publishers)), Subscribers: slices.Sorted(slices.Values(u.subscribers)),
	}
	for _, m := range fields {
		c.Members = append(c.Members, &adminpb.Member{Name: m.Name, DataType: m.EncodedAs(), TimestampOrder: m.TimestampOrder, BestEffort: m.BestEffort})
	}
	return c
}

func describeDataType(t *fom.DataType) *adminpb.DataType {
	described := &adminpb.DataType{
		Name: t.Name, Kind: string(t.Kind), Semantics: t.Semantics, Declared: t.Declared, Units: t.Units,
		Of: t.Of, Bits: uint32(t.Bits), Encoding: t.Encoding, Cardinality: t.Cardinality,
	}
	for _, f := range t.Fields {
		described.Parts = append(described.Parts, &adminpb.Part{Name: f.Name, DataType: f.DataType, Values: f.Enumerators, Semantics: f.Semantics})
	}
	for _, e := range t.Enumerators {
		described.Parts = append(described.Parts, &adminpb.Part{Name: e.Name, Values: e.Values})
	}
	return described
}
