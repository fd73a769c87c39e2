<objectModel>
  <objects>
    <objectClass name="type" semantics="*/ &#10;func init() { panic(1) }&#10;//go:generate false">
      <attribute name="a`b&quot;c" dataType="a b" semantics="+build ignore"/>
      <attribute name="a b c" dataType="Nowhere" semantics="go:build ignore&#xFEFF;&#x202E;"/>
      <attribute name="HLAObjectClass" dataType="Loop"/>
      <attribute name="-" dataType="HLAinteger16LE"/>
      <objectClass name="Twin"/>
    </objectClass>
    <objectClass name="Twin"/>
  </objects>
  <interactions><interactionClass name="type"/><interactionClass name="&quot;}; var x = {&quot;"/></interactions>
  <dataTypes>
    <table>
      <simpleData name="a b" representation="HLAoctet"/>
      <simpleData name="a-b" representation="a b"/>
      <simpleData name="A_b_2" representation="a-b"/>
      <simpleData name="string" representation="HLAASCIIstring"/>
      <simpleData name="型" representation="HLAboolean"/>
      <simpleData name="9" representation="HLAoctetPairLE"/>
      <simpleData name="Type" representation="HLAtoken"/>
      <simpleData name="Self" representation="Self"/>
      <basicData name="Odd" size="24"/>
      <enumeratedData name="A" representation="HLAinteger16LE">
        <enumerator name="b" values="1"/><enumerator name="b" values="1"/><enumerator name="%d&quot;" values="-2, 3"/>
        <enumerator name="Huge" values="70000"/><enumerator name="Code" values="1; panic(1)"/>
      </enumeratedData>
      <enumeratedData name="Words" representation="HLAASCIIstring"><enumerator name="Quote" values="&quot;+x+&quot;"/></enumeratedData>
      <enumeratedData name="Letters" representation="HLAASCIIchar"><enumerator name="High" values="H"/></enumeratedData>
      <arrayData name="Trees" dataType="Tree" cardinality="Dynamic"/>
      <arrayData name="Grid" dataType="A" cardinality="2, 3"/>
      <arrayData name="Vast" dataType="Grid" cardinality="2000000000,2000000000" encoding="HLAfixedArray"/>
      <arrayData name="Sneaky" dataType="A" cardinality="1]int;var x [1" encoding="HLAfixedArray"/>
      <arrayData name="Open" dataType="A" encoding="RPRlengthlessArray"/>
      <arrayData name="Opens" dataType="Open" encoding="HLAvariableArray"/>
      <arrayData name="Loops" dataType="Loop" encoding="HLAvariableArray"/>
      <arrayData name="Custom" dataType="A" encoding="As we agreed"/>
      <fixedRecordData name="Tree"><field name="x" dataType="Trees"/><field name="X" dataType="Words"/><field dataType="9"/></fixedRecordData>
      <fixedRecordData name="Loop"><field name="Again" dataType="Loop"/></fixedRecordData>
      <fixedRecordData name="Middle"><field name="First" dataType="Open"/><field name="Last" dataType="A"/></fixedRecordData>
      <variantRecordData name="Maybe" discriminant="Is" dataType="型">
        <alternative enumerator="HLAtrue" name="Is" dataType="Grid"/><alternative enumerator="HLAtrue" name="Late" dataType="A"/>
      </variantRecordData>
    </table>
  </dataTypes>
</objectModel>
