<?xml version="1.0" encoding="UTF-8"?>
<comparisons version="1">
<comparison verdict="changed">
<file old-path="smooth.c" new-path="smooth.c" language="c" verdict="changed">
<unit name="smooth" verdict="changed" edits="6"/>
<change kind="directive" unit="smooth" side="new" line="3" summary="`sum` added to reduction(+)"/>
<change kind="wrap" unit="smooth" side="new" line="8" summary="1 statement now runs only when `n &gt; 2`"/>
<script old-digest="885e811144eac089a31af1e20b6129c417d018b20f8595b3521d41c192613f1c" new-digest="611afc0a916de6f937790c1e90d78753f8dc8bd2a8c2930afe4424c984fe41e3">
<insert nodes="4" parent="28" parent-partner="28">
<OmpReduction node="29" line="3" index="0">
<Modifiers node="30" line="3" index="0">
<Keyword word="+" node="31" line="3" index="0"/>
</Modifiers>
<Name name="sum" node="32" line="3" index="1"/>
</OmpReduction>
</insert>
<update nodes="1">
<Integer value="3" node="66" line="6"/>
<Real value="3.0" node="70" line="5"/>
</update>
<insert nodes="5" parent="1" parent-partner="1">
<If node="77" line="8" index="4">
<Then node="78" line="8" index="0">
<Binary op="&gt;" node="79" line="8" index="0">
<Name name="n" node="80" line="8" index="0"/>
<Integer value="2" node="81" line="8" index="1"/>
</Binary>
</Then>
</If>
</insert>
<move nodes="9">
<from tag="CExpression" node="73" line="9" index="4" parent="1" parent-partner="1"/>
<to tag="CExpression" node="82" line="8" index="1" parent="78"/>
</move>
<insert nodes="3" parent="83" parent-partner="74">
<Apply node="87" line="8" index="1">
<Name name="scaled" node="88" line="8" index="0"/>
<Name name="n" node="90" line="8" index="2"/>
</Apply>
</insert>
<move nodes="1">
<from tag="Name" node="78" line="9" index="1" parent="74" parent-partner="83"/>
<to tag="Name" node="89" line="8" index="1" parent="87"/>
</move>
</script>
</file>
<file old-path="tracer.F90" new-path="tracer.F90" language="fortran" verdict="changed">
<unit name="tracer" verdict="changed" edits="1"/>
<unit name="tracer::age" verdict="changed" edits="14"/>
<change kind="declaration" unit="tracer" side="new" line="5" summary="`decay`: value `0.99d0` to `0.98d0`"/>
<change kind="signature" unit="tracer::age" side="new" line="7" summary="argument `is_closed` added"/>
<change kind="directive" unit="tracer::age" side="new" line="15" summary="unroll factor 4 to 8; `XFILL` added"/>
<change kind="directive" unit="tracer::age" side="new" line="16" summary="`!$omp parallel do collapse(2) private(i)` added to the `j` loop"/>
<change kind="wrap" unit="tracer::age" side="new" line="22" summary="1 statement is now compiled only when `defined(MPI)`, when `.not. is_closed`"/>
<script old-digest="34cceff632e05d68db4332e33c81decdae6f17f2b30a7f5677ca668a1728ea33" new-digest="8fd1c31d56278a151279f815f4bf4408750a8eb71e57379070db74ce67ed7b13">
<update nodes="1">
<Token text="2" node="2" line="1"/>
<Token text="3" node="2" line="1"/>
</update>
<update nodes="1">
<Real value="0.99d0" node="18" line="5"/>
<Real value="0.98d0" node="18" line="5"/>
</update>
<insert nodes="1" parent="22" parent-partner="22">
<Name name="is_closed" node="25" line="7" index="2"/>
</insert>
<insert nodes="4" parent="20" parent-partner="20">
<TypeDeclaration node="44" line="10" index="4">
<IntrinsicType name="logical" node="45" line="10" index="0"/>
<Intent intent="in" node="46" line="10" index="1"/>
<Entity name="is_closed" node="47" line="10" index="2"/>
</TypeDeclaration>
</insert>
<delete nodes="6" parent="20" parent-partner="20">
<Transfer statement="write" node="47" line="11" index="5">
<Controls node="48" line="11" index="0">
<Star node="49" line="11" index="0"/>
<LabelRef number="3" node="50" line="11" index="1"/>
</Controls>
<String value="ageing" node="51" line="11" index="1"/>
<Name name="nx" node="52" line="11" index="2"/>
</Transfer>
</delete>
<insert nodes="1" parent="20" parent-partner="20">
<Label number="1" node="52" line="12" index="6"/>
</insert>
<insert nodes="5" parent="20" parent-partner="20">
<Call node="53" line="12" index="7">
<Name name="report" node="54" line="12" index="0"/>
<Arguments node="55" line="12" index="1">
<Name name="q" node="56" line="12" index="0"/>
<String value="tracer &lt;é&gt; &amp;" node="57" line="12" index="1"/>
</Arguments>
</Call>
</insert>
<insert nodes="9" parent="20" parent-partner="20">
<If node="58" line="13" index="8">
<Then node="59" line="13" index="0">
<Apply node="60" line="13" index="0">
<Name name="any" node="61" line="13" index="0"/>
<Binary op="&lt;" node="62" line="13" index="1">
<Name name="q" node="63" line="13" index="0"/>
<Integer value="0" node="64" line="13" index="1"/>
</Binary>
</Apply>
<GoTo node="65" line="13" index="1">
<LabelRef number="1" node="66" line="13" index="0"/>
</GoTo>
</Then>
</If>
</insert>
<update nodes="1" implied="true">
<LabelRef number="1" node="59" line="12"/>
<LabelRef number="2" node="73" line="14"/>
</update>
<update nodes="1">
<OclUnroll m="4" arguments="4" node="61" line="13"/>
<OclUnroll m="8" arguments="8" node="75" line="15"/>
</update>
<insert nodes="1" parent="74" parent-partner="60">
<OclXfill node="76" line="15" index="1"/>
</insert>
<insert nodes="5" parent="74" parent-partner="60">
<OmpParallelDo node="77" line="16" index="2">
<OmpCollapse node="78" line="16" index="0">
<Integer value="2" node="79" line="16" index="0"/>
</OmpCollapse>
<OmpPrivate node="80" line="16" index="1">
<Name name="i" node="81" line="16" index="0"/>
</OmpPrivate>
</OmpParallelDo>
</insert>
<move nodes="27" implied="true">
<from tag="Do" node="62" line="14" index="1" parent="60" parent-partner="74"/>
<to tag="Do" node="82" line="17" index="2" parent="77"/>
</move>
<update nodes="1">
<Binary op="+" node="78" line="16"/>
<Binary op="-" node="98" line="19"/>
</update>
<insert nodes="6" parent="20" parent-partner="20">
<CppConditional node="109" line="22" index="11">
<CppBranch condition="defined(MPI)" node="110" line="22" index="0">
<If node="111" line="23" index="0">
<Then node="112" line="23" index="0">
<Unary op=".not." node="113" line="23" index="0">
<Name name="is_closed" node="114" line="23" index="0"/>
</Unary>
</Then>
</If>
</CppBranch>
</CppConditional>
</insert>
<move nodes="5">
<from tag="Call" node="89" line="19" index="8" parent="20" parent-partner="20"/>
<to tag="Call" node="115" line="23" index="1" parent="112"/>
</move>
<delete nodes="5" parent="20" parent-partner="20">
<Call node="94" line="20" index="9">
<Name name="report" node="95" line="20" index="0"/>
<Arguments node="96" line="20" index="1">
<Name name="q" node="97" line="20" index="0"/>
<String value="tracer" node="98" line="20" index="1"/>
</Arguments>
</Call>
</delete>
<update nodes="1" implied="true">
<Label number="1" node="99" line="21"/>
<Label number="2" node="120" line="25"/>
</update>
<delete nodes="4" parent="20" parent-partner="20">
<Format node="101" line="22" index="12">
<LabelRef number="3" node="102" line="22" index="0"/>
<Descriptor text="a" node="103" line="22" index="1"/>
<Descriptor text="i6" node="104" line="22" index="2"/>
</Format>
</delete>
</script>
</file>
</comparison>
</comparisons>
