<objectModel xmlns="http://standards.ieee.org/IEEE1516-2010">
  <interactions>
    <interactionClass name="HLAinteractionRoot">
      <interactionClass name="Report" transportation="HLAreliable" order="Receive">
        <semantics>&lt;b&gt;What&lt;/b&gt; a unit says.</semantics>
        <parameter name="Text" dataType="HLAASCIIstring"/>
        <interactionClass name="Alarm" transportation="HLAreliable" order="Receive"/>
      </interactionClass>
    </interactionClass>
  </interactions>
</objectModel>
