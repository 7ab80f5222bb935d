<?xml version="1.0" encoding="UTF-8"?>
<comparisons version="1">
<comparison verdict="changed">
<file old-path="old.c" new-path="new.c" language="c" verdict="changed">
<unit name="size" verdict="changed" edits="2"/>
<script old-digest="f7f42372b3af614190b72ee2c4fc18eb88e76321eb6e94a83bc6db140da56b92" new-digest="fb5a91ac2f38b99ea5767b6b959a677ba70688c6d243694fe2c2f70a27977724">
<update nodes="1">
<Token text="2" node="14" line="3"/>
<Token text="3" node="14" line="3"/>
</update>
<update nodes="1">
<Token text="+" node="22" line="4"/>
<Token text="-" node="22" line="4"/>
</update>
</script>
</file>
</comparison>
</comparisons>
