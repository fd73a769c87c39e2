<?xml version="1.0" encoding="UTF-8"?>
<objectModel xmlns="http://standards.ieee.org/IEEE1516-2025">
  <objects>
    <objectClass name="HLAobjectRoot">
      <objectClass name="Vessel" semantics="Anything afloat.">
        <attribute name="Name" dataType="HLAunicodeString"/>
        <attribute name="Position" dataType="Position"/>
        <objectClass name="Ferry">
          <attribute name="Load" dataType="Manifest"/>
        </objectClass>
      </objectClass>
    </objectClass>
  </objects>
  <interactions>
    <interactionClass name="HLAinteractionRoot">
      <interactionClass name="Hail" semantics="A call by radio.">
        <parameter name="Caller" dataType="CallSign"/>
        <parameter name="Urgent" dataType="HLAboolean"/>
        <interactionClass name="Mayday">
          <parameter name="At" dataType="Position"/>
          <parameter name="Load" dataType="Manifest"/>
          <parameter name="free text"/>
        </interactionClass>
      </interactionClass>
    </interactionClass>
  </interactions>
  <dataTypes>
    <basicDataRepresentations>
      <basicData name="RPRunsignedInteger32BE" size="32" endian="Big" encoding="Four octets without a sign."/>
    </basicDataRepresentations>
    <simpleDataTypes>
      <simpleData name="Metres" representation="HLAfloat64BE" units="metre" semantics="A distance."/>
      <simpleData name="Tonnes" representation="HLAfloat32LE" units="tonne"/>
    </simpleDataTypes>
    <enumeratedDataTypes>
      <enumeratedData name="Kind" representation="HLAoctet">
        <enumerator name="Empty" values="0"/>
        <enumerator name="Grain" values="1"/>
        <enumerator name="Ore" values="2"/>
        <enumerator name="Coal" values="3"/>
        <enumerator name="Cars" values="4"/>
      </enumeratedData>
      <enumeratedData name="Sensor" representation="RPRunsignedInteger32BE">
        <enumerator name="Depth" values="4000000000"/>
      </enumeratedData>
    </enumeratedDataTypes>
    <arrayDataTypes>
      <arrayData name="Position" dataType="Metres" cardinality="2" encoding="HLAfixedArray"/>
      <arrayData name="Manifest" dataType="Cargo" cardinality="Dynamic" encoding="HLAvariableArray"/>
      <arrayData name="CallSign" dataType="HLAASCIIchar" cardinality="Dynamic" encoding="RPRnullTerminatedArray"/>
      <arrayData name="Readings" dataType="Reading" cardinality="Dynamic" encoding="RPRlengthlessArray"/>
      <arrayData name="Pad32" dataType="HLAoctet" cardinality="Dynamic" encoding="RPRpaddingTo32Array"/>
      <arrayData name="Pad64" dataType="HLAoctet" cardinality="Dynamic" encoding="RPRpaddingTo64Array"/>
    </arrayDataTypes>
    <fixedRecordDataTypes>
      <fixedRecordData name="Log" encoding="HLAfixedRecord">
        <field name="Keeper" dataType="CallSign" semantics="Who wrote it."/>
        <field name="Padding" dataType="Pad32"/>
        <field name="Page" dataType="HLAoctet"/>
        <field name="Padding" dataType="Pad64"/>
        <field name="Readings" dataType="Readings"/>
      </fixedRecordData>
    </fixedRecordDataTypes>
    <variantRecordDataTypes>
      <variantRecordData name="Cargo" discriminant="Kind" dataType="Kind" encoding="HLAextendableVariantRecord">
        <alternative enumerator="Empty" name="NA" dataType="NA"/>
        <alternative enumerator="[Grain .. Coal]" name="Weight" dataType="Tonnes"/>
        <alternative enumerator="HLAother" name="Label" dataType="HLAASCIIstring"/>
      </variantRecordData>
      <variantRecordData name="Reading" discriminant="Sensor" dataType="Sensor" encoding="RPRextendedVariantRecord">
        <alternative enumerator="Depth" name="Depth" dataType="Metres"/>
      </variantRecordData>
    </variantRecordDataTypes>
  </dataTypes>
</objectModel>
