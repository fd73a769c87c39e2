<objectModel xmlns="http://standards.ieee.org/IEEE1516-2010">
  <objects>
    <objectClass name="HLAobjectRoot">
      <objectClass name="Craft">
        <attribute name="Place" dimensions="East North" transportation="HLAreliable" order="TimeStamp"/>
        <attribute name="Flag" dimensions="East" transportation="HLAreliable" order="Receive"/>
        <attribute name="Wake" transportation="HLAbestEffort" order="Receive"/>
        <attribute name="Glow" transportation="HLAbestEffort" order="TimeStamp"/>
        <objectClass name="Tug">
          <attribute name="Load" transportation="HLAreliable" order="TimeStamp"/>
        </objectClass>
      </objectClass>
    </objectClass>
  </objects>
  <interactions>
    <interactionClass name="HLAinteractionRoot">
      <interactionClass name="Note" dimensions="East North"/>
    </interactionClass>
  </interactions>
  <dimensions>
    <dimension name="East" upperBound="1000000"/>
    <dimension name="North" upperBound="1000000"/>
  </dimensions>
  <updateRates>
    <updateRate name="Slow" rate="1"/>
    <updateRate name="Fast" rate="10"/>
  </updateRates>
</objectModel>
